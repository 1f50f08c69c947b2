#pragma once

#include "engine/backends/device.h"
#include "engine/backends/onednn/onednn_choice.h"

namespace opscope {

// For `layer_norm`, `softmax`, `gelu`, `relu`, `silu` and `add`.

onednn::Search search_onednn_rows(const onednn::Library& library, const Problem& problem);
std::unique_ptr<Kernel> plan_onednn_rows(const onednn::Library& library, const Problem& problem,
                                         const DeviceOptions& options);

}  // namespace opscope
