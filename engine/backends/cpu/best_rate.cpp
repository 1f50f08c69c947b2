#include "engine/backends/cpu/best_rate.h"
#include "engine/ops/table.h"

#include <algorithm>

namespace opscope {

double best_gflops(Device& device, const std::string& key) {
  constexpr int launches = 20;
  const Case ideal = parse_key(key);
  try {
    const std::unique_ptr<Kernel> kernel = device.plan(ideal.problem, ideal.impl);
    Tensors zeros;
    for (const TensorSpec& spec : ideal.problem.inputs()) {
      zeros.emplace_back(spec);
    }
    kernel->load(zeros);
    kernel->select(0);
    double best = 0;
    for (int i = 0; i < launches; ++i) {
      best = std::max(best, ideal.problem.flops() / kernel->time_launches(1) / 1e3);
    }
    return best;
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace opscope
