#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/model/operator.h"

namespace opscope {

/// The table of operators.
std::span<const Operator* const> all_operators();

/// Throws an InputError that lists the known names.
const Operator& find_operator(std::string_view name);

/// The inverse of Case::key().
Case parse_key(std::string_view key);

/// Operators that a program adds to the table. A program that defines this function itself replaces
/// the empty one at link time, as the test of a toy operator does.
std::vector<const Operator*> added_operators();

Shape example_shape(const Operator& op, Dtype dtype);
/// The one that a plug-in is taken to mean if it lists none: f32, or else the op's first.
Dtype usual_plug_in_dtype(const Operator& op);

}  // namespace opscope
