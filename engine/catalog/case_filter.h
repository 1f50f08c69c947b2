#pragma once

#include <memory>
#include <optional>
#include <regex>
#include <string>

namespace re2 {
class RE2;
}

namespace opscope {

/// A user's regular expression, in any letter case. No expression can make it hang.
class CaseFilter {
 public:
  /// An empty one matches everything. Throws an InputError.
  explicit CaseFilter(const std::string& text);

  /// Throws an InputError if a lookahead or a back reference takes too long.
  bool is_found_in(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> linear_;
  /// For lookaheads and back references, which RE2 does not have.
  std::optional<std::regex> backtracking_;
};

}  // namespace opscope
