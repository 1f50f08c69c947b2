#pragma once

#include "engine/backends/device.h"
#include "engine/check/check.h"

// What our own CPU kernels make of some inputs.
namespace opscope::test {

inline Tensors our_outputs(Device& device, const Problem& problem, const Tensors& inputs) {
  const std::unique_ptr<Kernel> kernel = device.plan(problem, "simd");
  kernel->load(inputs);
  kernel->time_launches(1);  // Nothing may be left over from an earlier launch.
  return launch_poisoned(*kernel, problem).outputs;
}

inline Tensor our_output(Device& device, const Problem& problem, const Tensors& inputs) {
  return std::move(our_outputs(device, problem, inputs)[0]);
}

}  // namespace opscope::test
