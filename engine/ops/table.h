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

/// The user's own, and then the table's.
std::vector<const Operator*> operators_with(const Operators& defined);
const Operator& find_operator_among(const Operators& defined, std::string_view name);

/// For a shape that names none: the one that takes the most of its fields.
const Operator& unnamed_operator(const Fields& fields, const Operators& defined);

// These three throw an InputError that says what is impossible.

/// `fields` are its sizes, and the type of its weights.
Problem make_problem(const Operator& op, Fields fields, Dtype input,
                     Layout layout = Layout::native);
/// A field with an empty value goes back to its default.
Problem with_fields(const Problem& problem, Fields changes, Dtype input);
/// The inverse of Case::key(). `stand_in` takes the place of the op that the key names.
Case parse_key(std::string_view key, const Operator* stand_in = nullptr);

/// The same, for a key that may be of one of the user's ops.
Case parse_key_among(const Operators& defined, std::string_view key);
/// Stored cases of the user's ops only have stand-ins, and get the real ops here.
std::vector<Case> with_defined_operators(std::vector<Case> cases, const Operators& defined);

/// Operators that a program adds to the table. A program that defines this function itself replaces
/// the empty one at link time, as the test of a toy operator does.
std::vector<const Operator*> added_operators();

/// By default in its first dtype.
Problem example_problem(const Operator& op, std::optional<Dtype> input = {});
/// The one that a plug-in is taken to mean if it lists none: f32, or else the op's first.
Dtype usual_plug_in_dtype(const Operator& op);

}  // namespace opscope
