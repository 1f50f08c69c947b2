#pragma once

#include <memory>

#include "engine/backends/device.h"

// The implementations `onednn` and `onednn-unfused`.
namespace opscope {

enum class Fusion : std::uint8_t { fused, unfused };

Coverage onednn_coverage(Fusion fusion);

// These are for a problem that is covered.
/// Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn(const Problem& problem, const DeviceOptions& options,
                                    Fusion fusion);
/// In oneDNN's order.
std::vector<std::string> onednn_algorithms(const Problem& problem, const DeviceOptions& options,
                                           Fusion fusion);

}  // namespace opscope
