#include "engine/document/arrangement.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "engine/base/names.h"

namespace opscope {
namespace {

using Rows = std::vector<std::size_t>;

std::string searchable_text(const Table& table, std::size_t row, std::string text) {
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    // A figure's digits would match by chance, but "slower" and "faster" are worth finding.
    const std::string& words = table.rows[row][column].text;
    if (!table.columns[column].numeric) {
      text.append(" ").append(words);
    } else if (table.columns[column].combine == Combine::geomean) {
      text.append(words, std::min(words.find(' '), words.size()));
    }
  }
  return text;
}

Cell tally_cell(const Table& table, std::size_t column, const Rows& rows) {
  std::map<std::string, std::size_t> counts;
  Cell cell;
  for (const std::size_t row : rows) {
    const Cell& member = table.rows[row][column];
    counts[member.text.substr(0, member.text.size() - member.detail_bytes)] += 1;
    cell.alarms = cell.alarms || member.alarms;
  }
  counts.erase("");
  cell.text = join(
      names_of(counts, [](const auto& one) { return fmt::format("{} {}", one.second, one.first); }),
      "; ");
  return cell;
}

Cell combined_cell(const Table& table, std::size_t column, const Rows& rows,
                   const RowSubjects& cases) {
  const Column& kind = table.columns[column];
  if (kind.combine == Combine::split) {
    return table.rows[rows.front()][column];
  }
  if (kind.combine == Combine::tally) {
    return tally_cell(table, column, rows);
  }
  if (kind.is_of_a_whole && std::ranges::any_of(rows, [&](std::size_t row) {
        return cases.whole(row) != cases.whole(rows[0]);
      })) {
    return {};
  }
  Combined combined(kind.combine);
  for (const std::size_t row : rows) {
    if (const Cell& cell = table.rows[row][column];
        cell.number && (!cell.disturbed || kind.combine != Combine::geomean)) {
      combined.add(*cell.number, cases.count(row));
    }
  }
  if (combined.size() == 0) {
    return {};
  }
  const bool is_partial = kind.combine == Combine::counted_sum && combined.size() < rows.size();
  return {kind.write(combined.value()) +
              (is_partial ? fmt::format(" ({} of {})", combined.size(), rows.size()) : ""),
          combined.value()};
}

/// The rows of each group and variant, in the order in which they first appear.
std::vector<Rows> gather_groups(const Table& table, const Rows& kept,
                                const std::vector<std::string>& groups) {
  std::map<std::string, std::size_t> group_numbers;
  std::map<std::string, std::size_t> variant_numbers;
  std::map<std::pair<std::size_t, std::size_t>, Rows> gathered;
  for (const std::size_t row : kept) {
    std::string variant;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      variant +=
          table.columns[column].combine == Combine::split ? table.rows[row][column].text : "";
    }
    gathered[{group_numbers.try_emplace(groups[row], group_numbers.size()).first->second,
              variant_numbers.try_emplace(variant, variant_numbers.size()).first->second}]
        .push_back(row);
  }
  std::vector<Rows> members;
  members.reserve(gathered.size());
  for (auto& [numbers, rows] : gathered) {
    members.push_back(std::move(rows));
  }
  return members;
}

Table summary_table(const Table& table, const std::vector<Rows>& members, const Listing& listing,
                    const RowSubjects& cases) {
  Table summary{
      {{"group", "Group", false, "Double-click one for its layers"}, {"cases", "Cases", true}},
      {},
      "group",
      table.ranked_by};
  for (const Rows& rows : members) {
    summary.rows.push_back(
        {{listing.groups[rows.front()]}, {std::to_string(rows.size()), rows.size()}});
  }
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (table.columns[column].combine != Combine::none) {
      summary.columns.push_back(table.columns[column]);
      for (std::size_t row = 0; row < members.size(); ++row) {
        summary.rows[row].push_back(combined_cell(table, column, members[row], cases));
      }
    }
  }
  return summary;
}

/// All rows of a layer stay together, so that its variants can still be compared.
void sort_and_cut(Listing& listing) {
  const Arrangement& wanted = listing.arrangement;
  const Table& table = *listing.table;
  if (const std::optional<std::size_t> column = table.column_of(wanted.sort_by)) {
    table.sort(listing.order, *column, wanted.descending);
  } else if (const std::optional<std::size_t> rank = table.column_of(table.ranked_by);
             rank && wanted.top > 0) {
    table.sort(listing.order, *rank, true);
  }
  if (wanted.top == 0) {
    return;
  }
  const std::size_t label = table.column_of(table.label_column).value();
  std::map<std::string_view, std::size_t> ranks;
  std::erase_if(listing.order, [&](std::size_t row) {
    return ranks.try_emplace(table.rows[row][label].text, ranks.size()).first->second >= wanted.top;
  });
  if (ranks.size() > wanted.top) {
    listing.note = fmt::format("Top {} of {}", wanted.top, ranks.size());
  }
}

}  // namespace

bool matches(std::string_view text, const Arrangement& arrangement) {
  const std::string lower = to_lower(text);
  return std::ranges::all_of(split(to_lower(arrangement.words), ' '), [&](const std::string& word) {
    return lower.find(word) != std::string::npos;
  });
}

Listing arrange(const std::shared_ptr<const Table>& table, const RowSubjects& cases,
                const Arrangement& arrangement) {
  Listing listing{arrangement, table};
  if (arrangement.grouping != Grouping::none) {
    listing.groups = cases.groups(arrangement.grouping);
  }
  for (std::size_t row = 0; row < table->rows.size(); ++row) {
    if ((arrangement.opened.empty() || listing.groups.at(row) == arrangement.opened) &&
        (arrangement.words.empty() ||
         matches(searchable_text(*table, row, cases.words(row)), arrangement))) {
      listing.order.push_back(row);
    }
  }
  std::vector<Rows> members;
  if (arrangement.is_summary()) {
    members = gather_groups(*table, listing.order, listing.groups);
    listing.table = std::make_shared<const Table>(summary_table(*table, members, listing, cases));
    listing.order.resize(members.size());
    std::iota(listing.order.begin(), listing.order.end(), 0);
  }
  sort_and_cut(listing);
  listing.places.resize(table->rows.size());
  for (std::size_t place = 0; place < listing.order.size(); ++place) {
    const std::size_t row = listing.order[place];
    for (const std::size_t position : arrangement.is_summary() ? members[row] : Rows{row}) {
      listing.places[position] = place;
    }
  }
  std::vector<std::string> notes{
      arrangement.opened.empty() ? "" : "Only " + arrangement.opened,
      trim(arrangement.words).empty() ? "" : fmt::format("Matching “{}”", trim(arrangement.words)),
      listing.note};
  std::erase(notes, "");
  listing.note = join(notes, ". ");
  return listing;
}

}  // namespace opscope
