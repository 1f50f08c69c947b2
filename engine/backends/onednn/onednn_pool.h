#pragma once

#include "engine/backends/onednn/onednn_choice.h"

namespace opscope {

/// `max_pool` and `avg_pool` of floats. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_pool(const onednn::Library& library, const Problem& problem,
                                         const DeviceOptions& options);

onednn::Search search_onednn_pool(const onednn::Library& library, const Problem& problem);

}  // namespace opscope
