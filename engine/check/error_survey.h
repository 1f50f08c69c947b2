#pragma once

#include "engine/check/check.h"

namespace opscope {

/// For an output that is `wrong`: compares as much of it as about a second allows, and adds to the
/// verdict where it is wrong and what its errors look like. Throws Stopped.
/// Returns whether no element is off by as much as twice its tolerance.
bool survey_errors(Verdict& verdict, const Problem& problem, const Tensors& inputs,
                   const Numerics& numerics, const Tensor& output,
                   const std::stop_token& stop = {});

}  // namespace opscope
