#pragma once

#include <string>
#include <string_view>
#include <vector>

// Charts are set in DejaVu Sans, whose widths are known here, so that they need no font to be laid
// out. It is among the widest of its kind, so text fits in another font too.
namespace opscope {

inline constexpr const char* chart_font = "DejaVu Sans";

double text_width(std::string_view text, double size, bool is_bold = false);

/// With an ellipsis in its middle if it would be wider than `room`.
std::string elided(std::string_view text, double room, double size, bool is_bold = false);

/// In lines no wider than `room`. The last one is elided if there would be more than `most_lines`.
std::vector<std::string> wrapped(std::string_view text, double room, double size, bool is_bold,
                                 std::size_t most_lines);

}  // namespace opscope
