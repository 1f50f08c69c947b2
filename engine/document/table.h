#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

struct Cell {
  std::string text;
  std::optional<double> number;  ///< To sort by, where the text is a figure with a unit.

  std::string help;
  bool alarms = false;             ///< It tells of a failure or a regression.
  bool disturbed = false;          ///< A mean leaves it out.
  std::uint16_t detail_bytes = 0;  ///< At the end of the text. A tally leaves them out.

  bool operator==(const Cell&) const = default;
};

/// How the values of several cases become one for their group.
enum class Combine : std::uint8_t {
  none,
  sum,
  counted_sum,  ///< Each times how often its layer occurs.
  geomean,
  tally,  ///< Of a table's texts: "12 ok, 1 wrong".
  split,  ///< Of a table's texts: each gets a row of its own.
};

/// What `add`ing values comes to.
class Combined {
 public:
  explicit Combined(Combine way) : way_(way) {}

  void add(double value, std::int64_t count);
  std::size_t size() const { return size_; }
  /// There must be one.
  double value() const;

 private:
  Combine way_;
  double total_ = 0;
  std::size_t size_ = 0;
};

struct Column {
  std::string id;  ///< What code calls it.
  std::string title;
  bool numeric = false;
  std::string help;
  Combine combine = Combine::none;
  std::function<std::string(double)> write;  ///< The text for a combined number.
  bool is_of_a_whole = false;  ///< Its values cannot be added across networks or presets.
};

/// A table for people to read.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  std::string label_column;  ///< The id of the one that names the layer.
  std::string ranked_by;     ///< That of the one whose largest values are the top.

  std::optional<std::size_t> column_of(std::string_view id) const;
  void remove_column(std::string_view id);
  /// Puts the numbers of some rows in the order of a column. Cells without a figure come last.
  void sort(std::vector<std::size_t>& order, std::size_t column, bool descending) const;
};

}  // namespace opscope
