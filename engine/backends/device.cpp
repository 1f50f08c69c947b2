#include "engine/backends/device.h"

#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/fill.h"

namespace opscope {

Tensor draw_on_host(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec) {
  Tensor tensor(spec);
  tensor.set_step(cpu::fill(distribution, seed, spec.dtype, tensor.data(), spec.size()));
  return tensor;
}

std::unique_ptr<Kernel> Device::plan_algorithm(const Problem& /*problem*/, std::string_view impl,
                                               const std::string& /*algorithm*/) {
  throw Unsupported(std::string(impl) + " has no choice of algorithms");
}

Tensor Device::draw(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec) {
  return draw_on_host(distribution, seed, spec);
}

void Device::warm_up(double seconds) {
  for (const Stopwatch watch; watch.seconds() < seconds && pace_probe_us();) {
  }
}

}  // namespace opscope
