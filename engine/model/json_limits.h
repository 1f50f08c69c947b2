#pragma once

#include <string_view>

namespace opscope {

/// Why it would be unsafe or slow to read this JSON into a document: copying one recurses, and an
/// object that keeps its order takes the square of its size. Null if it is within the limits, or
/// malformed before it passes one.
const char* json_past_limits(std::string_view text, int deepest);

}  // namespace opscope
