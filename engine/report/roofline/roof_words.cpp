#include "engine/report/roofline/roof_words.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

/// Only a cold launch is timed alone however short it is. What an empty one takes depends on the
/// machine and the library, so one that touches next to nothing counts too.
bool is_at_timers_floor(const Problem& problem, const Result& result) {
  return result.cache == "cold" && result.timing &&
         (result.timing->median_us < 10 || problem.bytes() < 4096);
}

}  // namespace

std::string describe_ceilings(const Ceilings& ceilings, std::string_view separator) {
  std::vector<std::string> parts = names_of(ceilings.gflops, [](const auto& peak) {
    return fmt::format("{} {} GFLOP/s", peak.first, format_number(peak.second));
  });
  for (const MemoryLevel& level : ceilings.levels) {
    parts.push_back(fmt::format("{} {} GB/s", level.name, format_number(level.gbps)));
  }
  if (ceilings.disturbed) {
    parts.emplace_back("perhaps too low, since another program was using the CPU");
  }
  return join(parts, separator);
}

std::string format_share(const RoofPosition& position) {
  const double percent = 100 * position.share;
  return (percent < 0.1 ? "<0.1%" : fmt::format("{:.{}f}%", percent, percent < 10 ? 1 : 0)) +
         (position.is_effective ? " effective" : "");
}

std::vector<Warning> warnings_of(const Run& run, std::size_t position) {
  const std::optional<Result>& result = run.results[position];
  if (!result) {
    return {};
  }
  std::vector<Warning> warnings = result->warnings;
  if (const auto roof = roof_position(run.info, run.cases[position].problem, *result);
      roof && roof->is_implausible) {
    warnings.push_back({"above its ceiling",
                        fmt::format("at {} of the {} limit, it skips work that is counted, or a "
                                    "measurement is off",
                                    format_share(*roof), roof->bound)});
  }
  if (const auto cpus = run.info.machine.find("logical_cpus");
      run.info.device == "cpu" && run.info.shards.empty() && cpus != run.info.machine.end() &&
      result->threads > std::strtol(cpus->second.c_str(), nullptr, 10)) {
    warnings.push_back({"more threads than cores", fmt::format("its {} threads take turns on {}",
                                                               result->threads, cpus->second)});
  }
  if (is_at_timers_floor(run.cases[position].problem, *result)) {
    warnings.push_back({"at the timer's floor",
                        "so small a cold launch is mostly the cost of timing and calling it"});
  }
  return warnings;
}

}  // namespace opscope
