#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace opscope {

/// Objects as CSV, with a column for each name that any of them has. A nested object adds its own
/// columns, and a list is joined with "; ". Text that a spreadsheet would take for a formula gets a
/// leading apostrophe.
class CsvWriter {
 public:
  /// The fields of `last` come after all others. They must have the same names in every row.
  void add(const nlohmann::ordered_json& record, const nlohmann::ordered_json& last);
  std::string text() const;

 private:
  struct Row {
    std::string fields;
    std::size_t count;
    std::string last_fields;  ///< Each after a comma.
  };

  std::vector<std::string> columns_;
  std::string last_columns_;
  std::vector<Row> rows_;
};

/// Of an array of objects.
std::string to_csv(const nlohmann::ordered_json& records);

}  // namespace opscope
