#pragma once

#include "engine/backends/onednn/onednn_choice.h"

namespace opscope {

/// Any op of the matmul family. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_matmul(const onednn::Library& library, const Problem& problem,
                                           const DeviceOptions& options);

onednn::Search search_onednn_matmul(const onednn::Library& library, const Problem& problem);

}  // namespace opscope
