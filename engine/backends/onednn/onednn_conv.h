#pragma once

#include <memory>
#include <vector>

#include "engine/backends/onednn/onednn_choice.h"

namespace opscope {

/// Any op of the convolution family, as one primitive. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_conv(const onednn::Library& library, const Problem& problem,
                                         const DeviceOptions& options);

/// `conv_bias_relu` as three primitives: convolve, add, rectify. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_conv_unfused(const onednn::Library& library,
                                                 const Problem& problem,
                                                 const DeviceOptions& options);

/// The dtypes for which oneDNN has a fast convolution on this CPU.
std::vector<Dtype> onednn_conv_dtypes(const onednn::Library& library);

onednn::Search search_onednn_conv(const onednn::Library& library, const Problem& problem);
onednn::Search search_onednn_conv_unfused(const onednn::Library& library, const Problem& problem);

}  // namespace opscope
