#pragma once

#include <cstdint>

#include "engine/import/tables/row_parser.h"

namespace opscope::table_import {

/// Whose table it is.
enum class Dialect : std::uint8_t { plain, our_export, cutlass, scale_sim };

/// What a table's columns mean.
struct Header {
  /// Empty unless the row is a header.
  static std::optional<Header> of(const Row& titles);

  Row titles;  ///< In lower case, with _ between their words.
  Row names;   ///< Ours for each title. Empty for a column that is not read.
  Dialect dialect = Dialect::plain;
};

/// Whether only its cells can say what a column is, as with "type".
bool is_vague(const std::string& title);

/// Whether a column that is not read sounds as if it changed the shape.
bool may_change_the_shape(const std::string& title);

}  // namespace opscope::table_import
