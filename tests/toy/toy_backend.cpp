// A whole implementation, as docs/architecture.md describes it: a plain loop for `square`.

#include <algorithm>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/simd/host_kernel.h"
#include "tests/support/scripted_times.h"

namespace opscope {
namespace {

std::unique_ptr<Kernel> plan_square(const Problem& problem, const DeviceOptions& options) {
  const auto launch = [](const HostMemory& memory) {
    std::ranges::transform(memory.inputs[0].as<float>(), static_cast<float*>(memory.output),
                           [](float x) { return x * x; });
  };
  return make_host_kernel(problem, {"plain-loop", launch}, options);
}

CpuLibrary load_toy(const DeviceOptions& /*options*/) {
  return {{{{.name = "toy", .coverage = covering({"square"}, {}), .version = "7.1"}, plan_square}}};
}

}  // namespace

std::vector<Backend> added_backends() {
  std::vector<Backend> backends = test::scripted_backends();
  backends.push_back(test::on_script(cpu_backend("toy", load_toy)));
  return backends;
}

}  // namespace opscope
