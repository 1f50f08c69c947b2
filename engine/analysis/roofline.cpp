#include "engine/analysis/roofline.h"

#include <algorithm>

namespace opscope {
namespace {

/// Products with the padding are counted, and a kernel may skip them.
constexpr double implausible_share = 1.5;
/// Tensors of up to this many times a cache's size may still be served by it in part.
constexpr std::int64_t partly_cached = 4;

/// The fastest that holds `bytes`. Null if that was not measured.
const MemoryLevel* level_for(const Ceilings& ceilings, std::int64_t bytes, bool cold) {
  const auto found = std::ranges::find_if(ceilings.levels, [&](const MemoryLevel& level) {
    return level.bytes == 0 || (!cold && bytes <= level.bytes);
  });
  return found == ceilings.levels.end() ? nullptr : &*found;
}

}  // namespace

std::optional<RoofPosition> roof_position(const RunInfo& run, const Problem& problem,
                                          const Result& result) {
  const bool cold = result.cache == "cold";
  const std::int64_t bytes = problem.touched_bytes();
  const MemoryLevel* const level = level_for(run.ceilings, bytes, cold);
  const MemoryLevel* const faster = level_for(run.ceilings, bytes / partly_cached, cold);
  if (!result.timing || bytes == 0 || result.disturbed || !level || !faster ||
      result.threads != run.settings.device.threads) {
    return std::nullopt;
  }
  // Weights in blocks can be multiplied as bytes.
  const bool as_bytes = problem.has_block_weights() && run.ceilings.gflops.contains("s8");
  const auto peak =
      run.ceilings.gflops.find(std::string(name_of(as_bytes ? Dtype::s8 : problem.types.input)));
  const double compute_us =
      peak == run.ceilings.gflops.end() ? 0 : problem.flops() / peak->second / 1e3;
  const auto memory_us = [&](const MemoryLevel& from) {
    return static_cast<double>(bytes) / from.gbps / 1e3;
  };
  const double us = result.timing->median_us;
  const double least_us = std::max(result.is_transformed ? 0 : compute_us, memory_us(*faster));
  const MemoryLevel& bound = memory_us(*level) > us ? *faster : *level;
  const double share = std::max(compute_us, memory_us(bound)) / us;
  if (run.ceilings.disturbed && share > 1) {
    return std::nullopt;
  }
  return RoofPosition{share, compute_us >= memory_us(bound) ? "compute" : bound.name,
                      result.is_transformed, least_us / us > implausible_share};
}

void raise_ceilings_to(RunInfo& run, const Case& one, const Result& result) {
  const Problem& problem = one.problem;
  const std::optional<RoofPosition> roof = roof_position(run, problem, result);
  // A user's kernel that is far above them is to be doubted, and not believed.
  if (!roof || roof->share <= 1 || result.provisional ||
      (roof->is_implausible && run.settings.device.plug_ins.find(one.impl))) {
    return;
  }
  const double us = result.timing->median_us;
  for (MemoryLevel& level : run.ceilings.levels) {
    if (level.name == roof->bound) {
      level.gbps = static_cast<double>(problem.touched_bytes()) / us / 1e3;
    }
  }
  // A convolution may skip its padding, and weights in blocks have the ceiling of another type.
  const auto peak = run.ceilings.gflops.find(std::string(name_of(problem.types.input)));
  if (peak != run.ceilings.gflops.end() && !problem.op->has_layout &&
      !problem.has_block_weights()) {
    peak->second = std::max(peak->second, problem.flops() / us / 1e3);
  }
}

void raise_ceilings(Ceilings& ceilings, const Ceilings& again) {
  ceilings.disturbed = ceilings.disturbed && (again.disturbed || again.levels.empty());
  for (const auto& [dtype, gflops] : again.gflops) {
    ceilings.gflops[dtype] = std::max(ceilings.gflops[dtype], gflops);
  }
  for (std::size_t i = 0; i < std::min(ceilings.levels.size(), again.levels.size()); ++i) {
    ceilings.levels[i].gbps = std::max(ceilings.levels[i].gbps, again.levels[i].gbps);
  }
}

}  // namespace opscope
