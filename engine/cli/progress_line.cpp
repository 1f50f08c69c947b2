#include "engine/cli/progress_line.h"

#include <fmt/format.h>

#include <iostream>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";
/// A line that wrapped could not be redrawn.
constexpr std::string_view wrap_off = "\x1b[?7l";
constexpr std::string_view wrap_on = "\x1b[?7h";

}  // namespace

void ProgressLine::clear() const {
  if (on_terminal_) {
    std::cerr << clear_line;
  }
}

void ProgressLine::show(const Progress& progress, const std::string& case_name) const {
  constexpr int width = 20;
  if (on_terminal_) {
    const std::string done(static_cast<std::size_t>(progress.fraction * width), '#');
    std::cerr << fmt::format("{}{}[{:-<{}}] {:3.0f}%  {} left  {} {}: {}{}", clear_line, wrap_off,
                             done, width, 100 * progress.fraction,
                             format_duration(progress.seconds_left), step_, progress.round,
                             printable(case_name), wrap_on);
  }
}

}  // namespace opscope
