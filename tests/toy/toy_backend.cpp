// A whole implementation, as docs/architecture.md describes it: a plain loop for `scale`.

#include <cmath>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/simd/host_kernel.h"
#include "tests/support/scripted_times.h"

namespace opscope {
namespace {

std::unique_ptr<Kernel> plan_scale(const Problem& problem, const DeviceOptions& options) {
  const auto launch = [](const HostMemory& memory) {
    const std::span<const float> x = memory.inputs[0].as<float>();
    for (std::int64_t i = 0; i < std::ssize(x); ++i) {
      static_cast<float*>(memory.outputs[0])[i] = x[i] * static_cast<float>(memory.inputs[1].at(i));
      static_cast<std::int8_t*>(memory.outputs[1])[i] = std::signbit(x[i]) ? -1 : 1;
    }
  };
  return make_host_kernel(problem, {"plain-loop", launch}, options);
}

CpuLibrary load_toy(const DeviceOptions& /*options*/) {
  return {{{{.name = "toy",
             .coverage = covering({"scale"}, {}),
             .version = "7.1",
             .weight_types = {"f16"}},
            plan_scale}}};
}

}  // namespace

std::vector<Backend> added_backends() {
  std::vector<Backend> backends = test::scripted_backends();
  backends.push_back(test::on_script(cpu_backend("toy", load_toy)));
  return backends;
}

}  // namespace opscope
