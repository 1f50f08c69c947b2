#include "engine/import/shape_table.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <charconv>

#include "engine/base/names.h"
#include "engine/import/layer_list.h"
#include "engine/import/sweep.h"
#include "engine/import/tables/row_layer.h"

namespace opscope {
namespace {

using table_import::Dialect;
using table_import::Header;
using table_import::Row;
using table_import::RowParser;

constexpr std::size_t max_lines_above_header = 50;

/// Markdown's line below a header.
bool is_rule(const Row& row) {
  const std::string all = join(row, "");
  return all.find("--") != std::string::npos && all.find_first_not_of("-:+= ") == std::string::npos;
}

/// 0 if it begins with none.
double leading_integer(const std::string& cell) {
  std::int64_t number = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), number);
  return static_cast<double>(number);
}

bool is_valid_layer(const Row& row, const Header& header) {
  try {
    LayerList().add_call(table_import::read_row(header, row));
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// Tells the rows that sum a spreadsheet up from its layers.
class TotalFinder {
 public:
  /// Takes each row that is not empty, in turn.
  bool is_total(const Row& row, const Header& header) {
    static const RE2 total(R"((?i)\**((grand |sub-?)?totals?\b.*|gesamt|summe)\**)");
    static const RE2 statistic("(?i)(sum|average|mean|geomean):?");
    const std::string& first = *std::ranges::find_if_not(row, &std::string::empty);
    const auto op =
        static_cast<std::size_t>(std::ranges::find(header.names, "op") - header.names.begin());
    const bool has_op = op < std::min(row.size(), header.names.size()) && !row[op].empty();
    // "Sum" and "mean" could also be the names of layers.
    if (header.dialect != Dialect::our_export && !has_op &&
        (RE2::FullMatch(first, total) || (RE2::FullMatch(first, statistic) &&
                                          (has_the_sums(row) || !is_valid_layer(row, header))))) {
      return true;
    }
    sums_.resize(std::max(sums_.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      sums_[i] += leading_integer(row[i]);
    }
    return false;
  }

 private:
  /// In nearly all of the columns that have numbers.
  bool has_the_sums(const Row& row) const {
    int numbers = 0;
    int sums = 0;
    for (std::size_t i = 0; i < std::min(row.size(), sums_.size()); ++i) {
      const double number = leading_integer(row[i]);
      numbers += number > 0 ? 1 : 0;
      sums += number > 0 && number == sums_[i] ? 1 : 0;
    }
    return sums > 0.9 * numbers;
  }

  std::vector<double> sums_;  ///< Of each column so far.
};

class TableReader {
 public:
  TableReader(char separator, Header header, std::size_t line)
      : separator_(separator), parser_(separator), first_line_(line) {
    in_context(place(), [&] { begin(std::move(header)); });
  }

  /// Only throws, if the table has too many layers.
  void count_layers(Lines lines) && {
    tally_.emplace();
    read_lines(lines);
  }

  Preset read(Lines lines, const std::string& name) && {
    read_lines(lines);
    return std::move(layers_).finish(name, is_network_, "there is no row below its header");
  }

 private:
  void read_lines(Lines lines) {
    while (lines.next()) {
      first_line_ = parser_.is_mid_row() ? first_line_ : lines.number();
      in_context([&] { return place(); }, [&] { read_line(lines.line()); });
    }
    if (parser_.is_mid_row()) {
      throw InputError(place() + ": a quote is never closed");
    }
  }

  std::string place() const { return fmt::format("line {}", first_line_); }

  void begin(Header header) {
    const bool lists_unknowns =
        header.dialect == Dialect::plain || header.dialect == Dialect::scale_sim;
    for (std::size_t i = 0; i < header.names.size(); ++i) {
      const std::string& name = header.names[i];
      if (!name.empty() && std::ranges::count(header.names, name) > 1) {
        throw InputError(
            fmt::format("the column {} is there twice{}", name,
                        name == header.titles[i] ? "" : ", once as " + header.titles[i]));
      }
      if (name.empty() && !header.titles[i].empty() && lists_unknowns &&
          !table_import::is_vague(header.titles[i])) {
        layers_.leave_out("the unknown column " + in_quotes(header.titles[i]));
      }
    }
    is_network_ = is_network_ && lists_unknowns && !contains(header.names, "set");
    header_ = std::move(header);
  }

  void read_line(std::string_view line) {
    if (!parser_.is_mid_row()) {
      // Without the space it may be a cell: "#N/A", or a layer called "#1".
      if (line.starts_with("# ") || line.starts_with("```")) {
        return;
      }
      if (is_markdown_ && line.find(separator_) == std::string_view::npos) {
        is_in_prose_ = is_in_prose_ || !trim(line).empty();
        return;
      }
    }
    const std::optional<Row> row = parser_.feed(line);
    if (row && !std::ranges::all_of(*row, &std::string::empty)) {
      read_row(*row);
    }
  }

  void read_row(const Row& row) {
    const bool has_numbers = std::ranges::any_of(
        row, [](const std::string& cell) { return cell[0] >= '0' && cell[0] <= '9'; });
    if (std::optional<Header> next = has_numbers ? std::nullopt : Header::of(row)) {
      is_in_prose_ = false;
      if (next->titles != header_.titles) {
        begin(std::move(*next));
      }
    } else if (!has_numbers && is_rule(row)) {
      is_markdown_ = separator_ == '|';
    } else if (is_in_prose_) {
      layers_.leave_out("a line of another table");
    } else if (totals_.is_total(row, header_)) {
      layers_.leave_out(place() + ", which sums the others up");
    } else if (tally_) {
      tally_->add(cells_of_its_layer(row));
    } else {
      add_row(row);
    }
  }

  void add_row(const Row& row) {
    try {
      layers_.add_call(table_import::read_row(header_, row));
    } catch (const Unsupported& layer) {
      layers_.leave_out(layer.what(), Cost::high);
    }
  }

  std::string cells_of_its_layer(const Row& row) const {
    std::string text;
    for (std::size_t i = 0; i < std::min(row.size(), header_.names.size()); ++i) {
      if (!header_.names[i].empty() && header_.names[i] != "count") {
        text.append(row[i]).push_back('\n');
      }
    }
    return text;
  }

  char separator_;
  RowParser parser_;
  Header header_;
  LayerList layers_;
  std::optional<LayerTally> tally_;
  std::size_t first_line_;  ///< Of the row being read.
  TotalFinder totals_;
  bool is_network_ = true;
  bool is_markdown_ = false;
  bool is_in_prose_ = false;  ///< A Markdown table has ended, and no header has come since.
};

std::optional<Header> header_at(const TablePlace& place) {
  const std::string_view line = place.header.line().substr(0, table_import::max_row_bytes);
  return Header::of(RowParser(place.separator).feed(line).value_or(Row()));
}

/// A log's prose can name some columns too.
bool has_rows(Lines lines, char separator, std::size_t columns) {
  while (lines.next()) {
    if (const std::string_view line = trim(lines.line());
        !line.empty() && !line.starts_with("# ")) {
      return columns <= 3 * static_cast<std::size_t>(std::ranges::count(line, separator));
    }
  }
  return true;
}

}  // namespace

std::optional<TablePlace> find_shape_table(std::string_view text, bool must) {
  for (Lines lines(text); lines.next() && lines.number() <= max_lines_above_header;) {
    for (const char separator : {',', ';', '\t', '|'}) {
      const std::optional<Header> header = header_at({lines, separator});
      if (header && (must || has_rows(lines, separator, header->names.size()))) {
        return TablePlace{lines, separator};
      }
    }
  }
  if (must) {
    throw InputError(fmt::format("none of its first {} lines is a header, such as N,C,H,W,K,R,S",
                                 max_lines_above_header));
  }
  return std::nullopt;
}

std::string text_around(std::string_view text, const TablePlace& table) {
  const bool is_markdown = table.separator == '|';
  std::string others;
  for (Lines lines(text);
       lines.next() && (is_markdown || lines.number() < table.header.number());) {
    if (std::ranges::count(lines.line(), '|') < 2) {
      others.append(lines.line()).push_back('\n');
    }
  }
  return others;
}

Preset read_shape_table(const TablePlace& table, const std::string& name) {
  const Header header = header_at(table).value();
  Lines rest = table.header;
  while (rest.number() <= max_cases && rest.next()) {
  }
  if (rest.number() > max_cases) {
    TableReader(table.separator, header, table.header.number()).count_layers(table.header);
  }
  return TableReader(table.separator, header, table.header.number()).read(table.header, name);
}

}  // namespace opscope
