#pragma once

#include "engine/backends/cpu/onednn_api.h"
#include "engine/backends/cpu/onednn_program.h"
#include "engine/backends/device.h"

// Choosing among oneDNN's implementations. What cannot be had is Unsupported.
namespace opscope::onednn {

/// The one engine, since a primitive and its memory must be of the same.
const dnnl::engine& cpu_engine();

dnnl::memory::data_type data_type(Dtype dtype);

bool is_reference(const dnnl::primitive_desc& primitive);
bool fits(const dnnl::primitive_desc& primitive, std::int64_t workspace_limit);

/// Takes one of oneDNN's slow reference kernels only for a small problem, and then warns in
/// `notes`. `what` is the step's name.
dnnl::primitive_desc settle_for_reference(const std::optional<dnnl::primitive_desc>& primitive,
                                          const Problem& problem, const std::string& what,
                                          Algorithm& notes);

/// Goes through the implementations for one problem.
using Search = std::function<std::optional<dnnl::primitive_desc>(const Accept&)>;

/// Those within the workspace limit, in oneDNN's order.
std::vector<std::string> names_offered(const Search& search, const DeviceOptions& options);

/// The one that `options` names; else the first fast one; else the reference.
dnnl::primitive_desc choose(const Problem& problem, const DeviceOptions& options,
                            const Search& search, Algorithm& notes);

}  // namespace opscope::onednn
