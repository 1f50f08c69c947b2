#pragma once

#include <cstdint>
#include <string>

namespace opscope {

/// Something that a reader of a result should know. Code acts on its kind, and never on its words.
struct Warning {
  /// Histories hold these numbers.
  enum class Kind : std::uint8_t {
    remark,
    noise,             ///< Its rounds differ much.
    failed_algorithm,  ///< Another was passed over, since it was wrong or could not run.
  };

  std::string title;  ///< Short enough for a table.
  std::string detail;
  Kind kind = Kind::remark;
  std::string algorithm;  ///< The one that failed.

  std::string text() const { return title + ": " + detail; }
  bool operator==(const Warning&) const = default;
};

}  // namespace opscope
