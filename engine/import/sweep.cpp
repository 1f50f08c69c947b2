#include "engine/import/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/model/problem.h"

namespace opscope {
namespace {

void add_range(std::string_view text, std::string_view what, std::int64_t low, std::int64_t high,
               std::vector<std::int64_t>& values) {
  const std::vector<std::string> parts = split(to_lower(text), ':');
  if (parts.size() > 3 || std::ranges::count(text, ':') + 1 != std::ssize(parts)) {
    throw InputError(fmt::format("a range of {} is FIRST:LAST:STEP or FIRST:LAST:xFACTOR, not {}",
                                 what, in_quotes(text)));
  }
  const std::int64_t first = parse_integer(parts[0], what, low, high);
  const std::int64_t last =
      parts.size() > 1 ? parse_integer(parts[1], fmt::format("the last {}", what), first, high)
                       : first;
  const std::string step_text = parts.size() > 2 ? parts[2] : "1";
  const bool multiplies = step_text.starts_with('x');
  const std::int64_t step =
      multiplies ? parse_integer(step_text.substr(1), "a range's factor", 2, max_dimension)
                 : parse_integer(step_text, "a range's step", 1, max_dimension);
  if (multiplies && first < 1) {
    throw InputError(fmt::format("the range {} must start at 1 or more", in_quotes(text)));
  }
  for (std::int64_t value = first; value <= last;
       value = multiplies ? value * step : value + step) {
    if (values.size() == max_cases) {
      throw InputError(
          fmt::format("the sweep of {} is past the limit of {} cases", what, max_cases));
    }
    values.push_back(value);
  }
}

}  // namespace

std::vector<std::int64_t> parse_series(std::string_view text, std::string_view what,
                                       std::int64_t low, std::int64_t high) {
  std::vector<std::int64_t> values;
  for (const std::string& piece : split(text, ',')) {
    add_range(piece, what, low, high, values);
  }
  if (values.empty()) {
    throw InputError(fmt::format("{} has no value", what));
  }
  return values;
}

Sweep parse_sweep(std::string_view text) {
  const std::size_t equals = text.find('=');
  Sweep sweep{join(split(to_lower(text.substr(0, equals)), '+'), "+")};
  if (equals == std::string_view::npos || sweep.axis.empty()) {
    throw InputError("a sweep is NAME=VALUES, such as c=16:512:16, not " + in_quotes(text));
  }
  text.remove_prefix(equals + 1);
  if ((sweep.axis == "fill" || sweep.axis == "weights") && !split(text, ',').empty()) {
    sweep.values = split(to_lower(text), ',');
  } else {
    sweep.values = names_of(parse_series(text, sweep.axis, -max_dimension, max_dimension),
                            [](std::int64_t value) { return std::to_string(value); });
  }
  return sweep;
}

bool is_series(std::string_view value) {
  return value.find_first_of(":,") != std::string_view::npos;
}

}  // namespace opscope
