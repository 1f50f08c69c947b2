#include "engine/report/labels.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/problem/operator.h"

namespace opscope {

VariantLabels variant_labels(std::span<const Case> cases, std::span<const std::size_t> positions) {
  const auto aspects = [&](std::size_t position) {
    const Case& one = cases[position];
    return std::array<std::string_view, 4>{one.problem.op->name(), name_of(one.problem.dtype),
                                           name_of(one.problem.layout), one.impl};
  };
  const auto append = [](std::string& label, std::string_view word) {
    label.append(label.empty() ? "" : " ").append(word);
  };
  VariantLabels labels{std::vector<std::string>(positions.size())};
  // Names like "max 1x3x64x64" have said the op already.
  const bool names_tell_op = std::ranges::all_of(positions, [&](std::size_t position) {
    const std::string_view op = cases[position].problem.op->name();
    return cases[position].name.starts_with(std::string(op.substr(0, op.find('_'))) + ' ') &&
           cases[position].problem.op->is_memory_bound();
  });
  for (std::size_t aspect = names_tell_op ? 1 : 0; aspect < 4 && !positions.empty(); ++aspect) {
    const std::string_view first = aspects(positions.front())[aspect];
    if (std::ranges::all_of(positions, [&](auto i) { return aspects(i)[aspect] == first; })) {
      append(labels.common, first);
      continue;
    }
    for (std::size_t i = 0; i < positions.size(); ++i) {
      append(labels.each[i], aspects(positions[i])[aspect]);
    }
  }
  return labels;
}

double gflops(const Problem& problem, double us) {
  return problem.flops() / us / 1e3;
}

double gbytes_per_second(const Problem& problem, double us) {
  return static_cast<double>(problem.bytes()) / us / 1e3;
}

std::string metric_title(const std::string& name) {
  static const std::map<std::string, std::string> titles{{"compression_ratio", "Compression"},
                                                         {"round_trip_error", "Round-trip error"},
                                                         {"error_vs_f32", "Error vs f32"}};
  return titles.contains(name) ? titles.at(name) : name;
}

std::string format_metric(const std::string& name, double value) {
  return name.ends_with("_ratio") ? format_number(value) + "×" : format_number(100 * value) + "%";
}

std::string format_interval(const Timing& timing) {
  const TimeUnit unit = time_unit_for(timing.median_us);
  return fmt::format("{} – {} {}", format_number(timing.low_us / unit.us),
                     format_number(timing.high_us / unit.us), unit.name);
}

double noise(const Timing& timing) {
  return (timing.high_us - timing.low_us) / 2 / timing.median_us;
}

std::string run_title(const RunInfo& info) {
  return fmt::format("Run {}{}", info.id, info.label.empty() ? "" : " “" + info.label + "”");
}

std::string device_label(const RunInfo& info) {
  const int threads = info.settings.device.threads;
  return info.device_name + (threads > 0 ? ", " + counted(threads, "thread") : "");
}

std::string local_time(const std::string& utc) {
  std::tm parts{};
  if (!strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts)) {
    return utc;
  }
  return fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(timegm(&parts)));
}

std::string status_counts(const Run& run) {
  std::map<Status, int> counts;
  for (const std::optional<Result>& result : run.results) {
    if (result) {
      ++counts[result->verdict.status];
    }
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size() + 1);
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  if (const std::int64_t left = run.info.cases - run.info.results; left > 0) {
    parts.push_back(
        fmt::format("{} {}", left, run.info.state == RunState::running ? "to go" : "not measured"));
  }
  return join(parts);
}

}  // namespace opscope
