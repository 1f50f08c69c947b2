#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opscope {

inline constexpr std::size_t max_cases = 100'000;

/// One axis along which each layer is run.
struct Sweep {
  /// A shape's field, several joined by +, or `batch`, `threads` or `fill`.
  std::string axis;
  std::vector<std::string> values;
};

/// Reads "1,2,4", "16:512:16" (first, last, step) or "1:256:x2", or a list of such. Throws an
/// InputError that names `what`, before it builds a list of more than `max_cases`.
std::vector<std::int64_t> parse_series(std::string_view text, std::string_view what,
                                       std::int64_t low, std::int64_t high);

/// Reads "c=16:512:16". Throws an InputError.
Sweep parse_sweep(std::string_view text);

/// Whether a field's value stands for several.
bool is_series(std::string_view value);

}  // namespace opscope
