#include "engine/backends/cuda/gpu/sustained_rate.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/ops/table.h"

namespace opscope {
namespace {

constexpr std::size_t most_candidates = 3;
constexpr double stretch_us = 20e3;
constexpr int stretches = 5;

/// Selects the fastest of the first candidates, and returns the µs of its launch.
double select_fastest(Kernel& kernel) {
  std::size_t fastest = 0;
  double least_us = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < std::min(kernel.candidates(), most_candidates); ++i) {
    kernel.select(i);
    kernel.time_launches(1);  // This one may also load code.
    if (const double us = kernel.time_launches(1); us < least_us) {
      least_us = us;
      fastest = i;
    }
  }
  kernel.select(fastest);
  return least_us;
}

}  // namespace

double sustained_gflops(Device& device, const std::string& key) {
  const Case ideal = parse_key(key);
  try {
    const std::unique_ptr<Kernel> kernel = device.plan(ideal.problem, ideal.impl);
    Tensors inputs;
    for (const TensorSpec& spec : ideal.problem.inputs()) {
      inputs.push_back(device.draw({}, inputs.size(), spec));
    }
    kernel->load(inputs);
    const double launches = std::ceil(stretch_us / std::max(select_fastest(*kernel), 1.0));
    double best = 0;
    for (int i = 0; i < stretches; ++i) {
      const double us = kernel->time_launches(static_cast<std::int64_t>(launches));
      best = std::max(best, launches * ideal.problem.flops() / us / 1e3);
    }
    return best;
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace opscope
