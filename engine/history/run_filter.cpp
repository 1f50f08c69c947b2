#include "engine/history/run_filter.h"

#include <fmt/format.h>

#include <ctime>

#include "engine/base/names.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

constexpr std::size_t date_length = 10;

void require_date(const std::string& text) {
  std::tm parts{};
  const char* const end = strptime(text.c_str(), "%Y-%m-%d", &parts);
  if (!text.empty() && (text.size() != date_length || end != text.c_str() + date_length)) {
    throw InputError("a date is written YYYY-MM-DD, not " + in_quotes(text));
  }
}

bool has_text(const std::string& lower, std::string_view part) {
  return lower.find(to_lower(part)) != std::string::npos;
}

}  // namespace

std::vector<RunInfo> filter_runs(std::vector<RunInfo> runs, const RunFilter& filter) {
  require_date(filter.since);
  require_date(filter.until);
  const std::vector<std::string> words = split(filter.words, ' ');
  const auto passes = [&](const RunInfo& run) {
    const std::string about = to_lower(
        fmt::format("{} {} {} {} {} {} {} {}", run.id, run.label, run.notes, what_was_run(run),
                    run.device, run.device_name,
                    run.machine.contains("host") ? run.machine.at("host") : "", state_label(run)));
    const std::string date = local_time(run.started_at).substr(0, date_length);
    return std::ranges::all_of(words,
                               [&](const std::string& word) { return has_text(about, word); }) &&
           (filter.preset.empty() || contains(run.presets, to_lower(filter.preset))) &&
           (run.device == to_lower(filter.device) ||
            has_text(to_lower(run.device_name), filter.device)) &&
           date >= filter.since && (filter.until.empty() || date <= filter.until);
  };
  std::erase_if(runs, std::not_fn(passes));
  return runs;
}

}  // namespace opscope
