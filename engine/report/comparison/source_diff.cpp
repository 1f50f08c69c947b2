#include <fmt/format.h>

#include <dtl/dtl.hpp>
#include <sstream>

#include "engine/base/text.h"
#include "engine/report/comparison/comparison_report.h"

namespace opscope {
namespace {

std::vector<std::string> source_lines(const PlugIn& plug_in) {
  std::vector<std::string> lines;
  std::string all = plug_in.source;
  for (const auto& [name, source] : plug_in.companions) {
    all += fmt::format("\n=== {}\n{}", name, source);
  }
  std::istringstream text(all);
  for (std::string line; std::getline(text, line);) {
    std::erase(line, '\r');
    std::ranges::replace(line, '\t', ' ');
    lines.push_back(printable(line));
  }
  return lines;
}

std::string diff_between(const PlugIn& before, const PlugIn& after) {
  constexpr std::size_t most_lines = 5000;  // Unlike texts take the square of their length.
  const std::vector<std::string> old_lines = source_lines(before);
  const std::vector<std::string> new_lines = source_lines(after);
  if (old_lines.empty() || new_lines.empty() || old_lines == new_lines) {
    return "";
  }
  std::ostringstream text;
  text << printable(fmt::format("--- {} ({})", before.path, before.hash)) << '\n'
       << printable(fmt::format("+++ {} ({})", after.path, after.hash)) << '\n';
  if (std::max(old_lines.size(), new_lines.size()) > most_lines) {
    return text.str() +
           fmt::format("They are past the limit of {} lines for a diff.\n", most_lines);
  }
  dtl::Diff<std::string> diff(old_lines, new_lines);
  diff.compose();
  diff.composeUnifiedHunks();
  diff.printUnifiedFormat(text);
  return text.str();
}

/// Those that the other run has none of the same name for.
std::vector<const PlugIn*> unmatched(const PlugIns& own, const PlugIns& other) {
  std::vector<const PlugIn*> left;
  for (const PlugIn& file : own.files) {
    if (!file.is_shipped() && !other.find(file.name)) {
      left.push_back(&file);
    }
  }
  return left;
}

/// A unified diff for each kernel whose source differs between the runs. Kernels are matched by
/// name, and then in the order of those left over. Empty if there is no difference.
std::string kernel_diffs(const RunInfo& a, const RunInfo& b) {
  const PlugIns& before = a.settings.device.plug_ins;
  const PlugIns& after = b.settings.device.plug_ins;
  std::string text;
  for (const PlugIn& file : before.files) {
    text += after.find(file.name) ? diff_between(file, *after.find(file.name)) : "";
  }
  for (const PlugIn& file : before.definitions) {
    const auto same = std::ranges::find(after.definitions, file.name, &PlugIn::name);
    text += same == after.definitions.end() ? "" : diff_between(file, *same);
  }
  const std::vector<const PlugIn*> removed = unmatched(before, after);
  const std::vector<const PlugIn*> added = unmatched(after, before);
  for (std::size_t i = 0; i < std::min(removed.size(), added.size()); ++i) {
    text += diff_between(*removed[i], *added[i]);
  }
  return text;
}

}  // namespace

std::string ComparisonReport::source_diffs() const {
  std::string diffs;
  for (const Run& run : std::span(compared_.runs).subspan(1)) {
    diffs += kernel_diffs(compared_.runs.front().info, run.info);
  }
  return diffs;
}

}  // namespace opscope
