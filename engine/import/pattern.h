#pragma once

#include <re2/re2.h>

#include <string_view>

namespace opscope {

/// RE2 has a view type of its own, which some of its versions cannot make from the standard one.
inline re2::StringPiece to_re2(std::string_view text) {
  return {text.data(), text.size()};
}

}  // namespace opscope
