#pragma once

#include "engine/backends/cpu/onednn_api.h"
#include "engine/backends/cpu/onednn_program.h"
#include "engine/backends/device.h"

// Choosing among oneDNN's implementations. What cannot be had is Unsupported.
namespace opscope::onednn {

dnnl::memory::data_type data_type(Dtype dtype);

bool is_reference(const dnnl::primitive_desc& primitive);
bool fits(const dnnl::primitive_desc& primitive, std::int64_t workspace_limit);

/// Takes one of oneDNN's slow reference kernels only for a small problem, and then warns in
/// `notes`. `what` is the step's name.
dnnl::primitive_desc settle_for_reference(const std::optional<dnnl::primitive_desc>& primitive,
                                          const Problem& problem, const std::string& what,
                                          Algorithm& notes);

/// The first fast one that `find` offers, or else the reference.
dnnl::primitive_desc choose(
    const Problem& problem, const DeviceOptions& options,
    const std::function<std::optional<dnnl::primitive_desc>(const Accept&)>& find,
    Algorithm& notes);

}  // namespace opscope::onednn
