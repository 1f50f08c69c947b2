#include "engine/import/tables/row_parser.h"

#include <fmt/format.h>

#include <utility>

#include "engine/base/errors.h"
#include "engine/base/text.h"

namespace opscope::table_import {

RowParser::RowParser(char separator) : is_markdown_(separator == '|') {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, separator);
  csv_set_space_func(&parser_,
                     [](unsigned char letter) { return static_cast<int>(letter == ' '); });
}

void RowParser::add_cell(std::string_view text) {
  text = trim(text);
  while (is_markdown_ && text.size() > 2 && text.front() == text.back() &&
         (text.front() == '*' || text.front() == '`')) {
    text = text.substr(1, text.size() - 2);
  }
  row_.emplace_back(text);
}

std::optional<Row> RowParser::feed(std::string_view line) {
  const auto on_cell = [](void* text, std::size_t size, void* self) {
    static_cast<RowParser*>(self)->add_cell({static_cast<const char*>(text), size});
  };
  const auto on_row = [](int, void* self) { static_cast<RowParser*>(self)->open_bytes_ = 0; };
  open_bytes_ += trim(line).size();
  if (open_bytes_ > max_row_bytes) {
    throw InputError(
        fmt::format("the row is longer than {} bytes; is a quote left open?", max_row_bytes));
  }
  for (const std::string_view piece : {line, std::string_view("\n")}) {
    csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this);
  }
  return is_mid_row() ? std::nullopt : std::optional(std::exchange(row_, {}));
}

}  // namespace opscope::table_import
