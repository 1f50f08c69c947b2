#pragma once

#include "engine/backends/device.h"
#include "engine/backends/onednn/onednn_api.h"

// Choosing among oneDNN's implementations. What cannot be had is Unsupported.
namespace opscope::onednn {

bool is_reference(const PrimitiveDesc& primitive);
bool fits(const PrimitiveDesc& primitive, std::int64_t workspace_limit);

/// Takes one of oneDNN's slow reference kernels only for a small problem, and then warns in
/// `notes`. `what` is the step's name.
PrimitiveDesc settle_for_reference(const std::optional<PrimitiveDesc>& primitive,
                                   const Problem& problem, const std::string& what,
                                   Algorithm& notes);

/// Goes through the implementations for one problem.
using Search = std::function<std::optional<PrimitiveDesc>(const Accept&)>;

/// Those within the workspace limit, in oneDNN's order.
std::vector<std::string> names_offered(const Search& search, const DeviceOptions& options);

/// The one that `options` names; else the first fast one; else the reference.
PrimitiveDesc choose(const Problem& problem, const DeviceOptions& options, const Search& search,
                     Algorithm& notes);

}  // namespace opscope::onednn
