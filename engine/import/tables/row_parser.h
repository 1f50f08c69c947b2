#pragma once

#include <csv.h>

#include <optional>
#include <string>
#include <vector>

namespace opscope::table_import {

using Row = std::vector<std::string>;

inline constexpr std::size_t max_row_bytes = 65536;

/// Makes rows of lines. A quoted cell may span several. With the separator |, cells lose Markdown's
/// emphasis.
class RowParser {
 public:
  explicit RowParser(char separator);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// The row that the line ends, if any. Throws an InputError for one past the limit.
  std::optional<Row> feed(std::string_view line);
  bool is_mid_row() const { return open_bytes_ > 0; }

 private:
  void add_cell(std::string_view text);

  csv_parser parser_{};
  bool is_markdown_;
  Row row_;
  std::size_t open_bytes_ = 0;
};

}  // namespace opscope::table_import
