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

}  // namespace opscope
