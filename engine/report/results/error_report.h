#pragma once

#include "engine/model/run.h"

namespace opscope {

/// "512 of 12800 elements are wrong, all within c[0, 96–99, 0–127]".
std::string describe_errors(const ErrorMap& errors);

/// That, the examples and the pictures, in indented lines.
std::string errors_text(const ErrorMap& errors);

/// The same for the first few wrong results, each under its row's number. Empty if there is none.
std::string wrong_outputs_text(const Run& run);

}  // namespace opscope
