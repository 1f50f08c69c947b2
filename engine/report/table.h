#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opscope {

struct Cell {
  std::string text;
  std::optional<double> number;  ///< To sort by, where the text is a figure with a unit.

  std::string help;
  bool alarms = false;  ///< It tells of a failure or a regression.

  bool operator==(const Cell&) const = default;
};

struct Column {
  std::string title;
  bool numeric = false;
  std::string help;
};

/// A table for people to read. Programs get records.h.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;

  void remove_column(std::string_view title);
};

/// In aligned columns, for a terminal.
std::string to_text(const Table& table);

}  // namespace opscope
