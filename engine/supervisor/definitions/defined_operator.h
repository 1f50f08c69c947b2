#pragma once

#include "engine/supervisor/definitions/definition_worker.h"

namespace opscope {

/// An operator for each, which asks `link` for what it does not know yet. Its `make_shape` throws
/// an InputError that has the user's file and line.
Operators make_defined_operators(std::span<const DefinitionInfo> definitions,
                                 const DefinitionLink& link);

}  // namespace opscope
