#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/backends/device.h"

namespace opscope {

struct HostMemory {
  Tensors inputs;
  std::vector<void*> outputs;
  void* workspace = nullptr;
};

/// How to run one of our own CPU kernels on a problem.
struct HostPlan {
  std::string algorithm;
  std::function<void(const HostMemory&)> launch;
  std::int64_t workspace_bytes = 0;
  /// Whether `launch` wants its activations channels-last. If the problem says NCHW, they are
  /// transposed both ways inside the timing.
  bool channels_last = false;

  /// If not 0, `launch` gets the second input as `pack` rewrites it, outside the timing.
  std::int64_t packed_bytes = 0;
  std::function<void(const void* input, void* packed)> pack;

  /// `launch` updates this input in place, as the output. It is put back before each sample.
  std::optional<std::size_t> updated_input;

  Numerics numerics;
};

/// Throws Unsupported if the workspace is past the limit.
std::unique_ptr<Kernel> make_host_kernel(const Problem& problem, HostPlan plan,
                                         const DeviceOptions& options);

}  // namespace opscope
