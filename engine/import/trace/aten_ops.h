#pragma once

#include "engine/import/layer_list.h"
#include "engine/import/trace/events.h"

// The layers that the calls of PyTorch's operators compute.
namespace opscope::trace_import {

bool is_layer(const std::string& name);

/// One for each pass that the call computes. A layout that its strides do not tell is empty.
/// Throws Unsupported or an InputError with the reason why it cannot be timed.
std::vector<Fields> layers_of(const OperatorCall& call, Context context);

/// Whether it is an attention that is given a mask as a tensor.
bool has_mask(const OperatorCall& call);

/// Whether no argument has strides, as in some traces.
bool lacks_strides(const OperatorCall& call);

}  // namespace opscope::trace_import
