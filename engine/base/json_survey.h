#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// Why it would be unsafe or slow to read this JSON into a document: copying one recurses, and an
/// object that keeps its order takes the square of its size. Null if it is within the limits, or
/// malformed before it passes one.
const char* json_past_limits(std::string_view text, int deepest);

/// The names in the first object of a text that begins as JSON, as far as that goes.
std::vector<std::string> first_json_names(std::string_view text);

}  // namespace opscope
