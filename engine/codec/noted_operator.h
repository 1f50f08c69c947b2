#pragma once

#include "engine/base/json.h"
#include "engine/model/problem.h"

namespace opscope {

// A stored case can be shown, exported and compared by a build that lacks its op, or one of its
// fields. A kernel's worker likewise knows a user's op by its notes, and never runs its definition.

/// What reports ask of the problem's operator.
nlohmann::json operator_notes(const Problem& problem);
/// With an operator that answers from those notes, and computes nothing. Without notes, its cost is
/// unknown, and reads as 0. Throws an InputError for what is no key.
Case case_from_notes(const std::string& key, const nlohmann::json& notes);

}  // namespace opscope
