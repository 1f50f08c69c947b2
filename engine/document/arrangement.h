#pragma once

#include <array>
#include <memory>

#include "engine/document/table.h"

namespace opscope {

enum class Grouping : std::uint8_t { none, layer, kind, op, batch, preset };

/// For a menu, in the same order.
inline constexpr std::array<std::string_view, 6> grouping_titles{
    "Nothing", "Layer, over its batches", "Kind of layer", "Op", "Batch", "Preset"};

/// What is known of the case that each row of a table is about, beyond its cells.
class RowSubjects {
 public:
  virtual ~RowSubjects() = default;
  /// The name of each row's group.
  virtual std::vector<std::string> groups(Grouping grouping) const = 0;
  /// More that a filter finds it by.
  virtual std::string words(std::size_t row) const = 0;
  /// The name of its network or preset.
  virtual std::string whole(std::size_t row) const = 0;
  /// How often it occurs there.
  virtual std::int64_t count(std::size_t row) const = 0;
};

/// How a reader has filtered, grouped, sorted and cut the cases. It holds for table and chart
/// alike.
struct Arrangement {
  std::string words;  ///< Each must be in a case's row, in any letter case.
  Grouping grouping = Grouping::none;
  std::string opened;   ///< The group whose cases are shown in place of all groups, if any.
  std::string sort_by;  ///< A column's id. Empty for the table's own order.
  bool descending = true;
  std::size_t top = 0;  ///< Only so many layers or groups. 0 for all.

  bool is_summary() const { return grouping != Grouping::none && opened.empty(); }
};

/// A table, as an arrangement leaves it.
struct Listing {
  Arrangement arrangement;
  /// The one that was given, or for a summary one with a row for each group and variant.
  std::shared_ptr<const Table> table;
  std::vector<std::size_t> order;  ///< The rows that are shown.
  /// For each case, the place in `order` of the row that has it.
  std::vector<std::optional<std::size_t>> places;
  std::vector<std::string> groups;  ///< For each case, if they are grouped.
  std::string note;                 ///< "Top 10 of 53 layers". Empty if nothing is left out.
};

Listing arrange(const std::shared_ptr<const Table>& table, const RowSubjects& cases,
                const Arrangement& arrangement);

/// Whether it has each of the filter's words.
bool matches(std::string_view text, const Arrangement& arrangement);

}  // namespace opscope
