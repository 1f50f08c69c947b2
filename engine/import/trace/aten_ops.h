#pragma once

#include "engine/import/layer_list.h"
#include "engine/import/trace/events.h"

// What PyTorch's operators mean to us.
namespace opscope::trace_import {

/// Whether a call of it may be a layer.
bool is_layer(const std::string& name);

/// One for each pass that the call computes. A layout that its strides do not tell is empty.
/// Throws Unsupported or an InputError with the reason why it cannot be timed.
std::vector<Fields> layers_of(const OperatorCall& call, bool is_in_backward_pass);

/// Whether it is an attention that is given a mask as a tensor.
bool has_mask(const OperatorCall& call);

/// Whether it does no work of its own, as a view does.
bool is_free(const std::string& name);
/// Whether it is an op of the user's or of another library, which may do any work.
bool is_custom(const std::string& name);
Cost cost_of(const std::string& name);

}  // namespace opscope::trace_import
