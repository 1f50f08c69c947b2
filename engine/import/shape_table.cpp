#include "engine/import/shape_table.h"

#include <csv.h>
#include <fmt/format.h>

#include <regex>
#include <set>
#include <utility>

#include "engine/base/names.h"
#include "engine/import/layer_list.h"
#include "engine/import/lines.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t max_lines_above_header = 50;
constexpr std::size_t max_row_bytes = 65536;

/// Makes rows of lines. A quoted cell may span several.
class RowParser {
 public:
  explicit RowParser(char separator) {
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_,
                       [](unsigned char letter) { return static_cast<int>(letter == ' '); });
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// The row that the line ends, if any.
  std::optional<Row> feed(std::string_view line) {
    const auto on_cell = [](void* text, std::size_t size, void* self) {
      static_cast<RowParser*>(self)->row_.emplace_back(
          trim({static_cast<const char*>(text), size}));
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

  bool is_mid_row() const { return open_bytes_ > 0; }

 private:
  csv_parser parser_{};
  Row row_;
  std::size_t open_bytes_ = 0;
};

/// "Stride H" is stride_h.
Row column_names(Row titles) {
  for (std::string& title : titles) {
    title = to_lower(title);
    std::ranges::replace_if(title, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    title = title == "layer" && !contains(titles, "name") ? "name" : title;
  }
  return titles;
}

const std::set<std::string, std::less<>>& known_columns() {
  static const auto names = [] {
    std::set<std::string, std::less<>> all{
        "name", "count",  "set", "op",       "dtype",   "out_dtype", "layout", "impl",
        "key",  "stride", "pad", "dilation", "padding", "d",         "t",      "shift"};
    for (const Operator* op : all_operators()) {
      for (const ShapeField& field :
           op->make_shape(parse_key_fields(op->example()), op->dtypes().front()).fields) {
        all.insert(field.name);
      }
    }
    for (const std::string prefix :
         {"stride_", "pad_", "pad_end_", "dilation_", "out_", "upscale_"}) {
      all.insert({prefix + 'd', prefix + 'h', prefix + 'w'});
    }
    return all;
  }();
  return names;
}

bool is_header(const Row& names) {
  return contains(names, "key") || std::ranges::count_if(names, [](const std::string& name) {
                                     return known_columns().contains(name);
                                   }) >= 3;
}

/// A spreadsheet may write 1024 as 1024.0 or 1,024. 1.000 could be either, so it stays an error.
std::string plain_number(const std::string& cell) {
  static const std::regex zero_fraction(R"((-?\d+)[.,](0{1,2}|0{4,}))");
  static const std::regex grouped(R"([1-9]\d{0,2}((,|\.| |'|\xC2\xA0|\xE2\x80\xAF)\d{3})+)");
  constexpr std::size_t longest = 40;
  if (cell.size() > longest || cell.find_first_not_of("0123456789") == std::string::npos) {
    return cell;
  }
  if (std::smatch parts; std::regex_match(cell, parts, zero_fraction)) {
    return parts[1];
  }
  const bool is_ambiguous = cell.size() <= 7 && (cell.ends_with(".000") || cell.ends_with(",000"));
  std::string digits;
  std::ranges::copy_if(cell, std::back_inserter(digits),
                       [](char letter) { return letter >= '0' && letter <= '9'; });
  return !is_ambiguous && std::regex_match(cell, grouped) ? digits : cell;
}

/// `stride` stands for each axis's.
void spread_over_axes(Fields& fields) {
  if (fields.contains("padding") &&
      std::isdigit(static_cast<unsigned char>(fields.at("padding").front())) != 0) {
    fields.try_emplace("pad", *take(fields, "padding"));
  }
  for (const std::string name : {"stride", "pad", "dilation"}) {
    if (const std::optional<std::string> value = take(fields, name)) {
      for (const char* axis : {"_h", "_w", fields.contains("d") ? "_d" : "_h"}) {
        fields.try_emplace(name + axis, *value);
      }
    }
  }
}

/// In our own export, a size that was edited wins over the key, and what follows from it is
/// worked out anew.
void merge_key(const std::string& key, Fields& fields) {
  Fields own = parse_key_fields(key);
  std::erase_if(fields, [&](const auto& field) {
    return (field.first.starts_with("out_") || field.first == "shift") &&
           !own.contains(field.first);
  });
  fields.merge(own);
}

Layer read_layer(const Row& names, const Row& cells) {
  Fields fields;
  for (std::size_t i = 0; i < std::max(names.size(), cells.size()); ++i) {
    const bool is_named = i < names.size() && !names[i].empty();
    if (i >= cells.size() && is_named && known_columns().contains(names[i])) {
      throw InputError(fmt::format("the row ends before its {}", names[i]));
    }
    if (i >= names.size() && !cells[i].empty()) {
      throw InputError(fmt::format("{} lies past the header's last column", in_quotes(cells[i])));
    }
    if (is_named && known_columns().contains(names[i]) && !cells[i].empty()) {
      fields[names[i]] = names[i] == "name" ? cells[i] : plain_number(cells[i]);
    }
  }
  Layer layer{take(fields, "name").value_or(""),
              parse_integer(take(fields, "count").value_or("1"), "count", 1, max_dimension)};
  if (layer.name.size() > 1 && layer.name[0] == '\'' &&
      contains(std::string_view("=+-@"), layer.name[1])) {
    layer.name.erase(0, 1);  // It kept a spreadsheet from running the name.
  }
  if (const std::optional<std::string> set = take(fields, "set")) {
    fields["tag"] = *set;
  }
  if (const std::optional<std::string> key = take(fields, "key")) {
    merge_key(*key, fields);
  }
  spread_over_axes(fields);
  fields.try_emplace("op", fields.contains("m") ? "matmul" : "conv_fwd");
  if (find_operator(fields.at("op")).batch_field() == "n") {
    fields.try_emplace("n", "1");
  }
  layer.fields = std::move(fields);
  return layer;
}

Preset read_rows(Lines lines, char separator, const Row& names, const std::string& name) {
  LayerList layers;
  for (const std::string& column : names) {
    if (known_columns().contains(column) && std::ranges::count(names, column) > 1) {
      throw InputError(
          fmt::format("line {}: the column {} is there twice", lines.number(), column));
    }
    if (!column.empty() && !known_columns().contains(column) && !contains(names, "key")) {
      layers.leave_out("the unknown column " + in_quotes(column));
    }
  }
  RowParser parser(separator);
  std::size_t first_line = 0;
  const auto place = [&] { return fmt::format("line {}", first_line); };
  while (lines.next()) {
    first_line = parser.is_mid_row() ? first_line : lines.number();
    // Without the space it may be a cell: "#N/A", or a layer called "#1".
    if (!parser.is_mid_row() && lines.line().starts_with("# ")) {
      continue;
    }
    in_context(place, [&] {
      const std::optional<Row> row = parser.feed(lines.line());
      if (row && !std::ranges::all_of(*row, &std::string::empty) && column_names(*row) != names) {
        layers.add(read_layer(names, *row));
      }
    });
  }
  if (parser.is_mid_row()) {
    throw InputError(place() + ": a quote is never closed");
  }
  const bool is_network = !contains(names, "key") && !contains(names, "set");
  return std::move(layers).finish(name, is_network, "there is no row below its header");
}

}  // namespace

std::optional<Preset> read_shape_table(std::string_view text, const std::string& name, bool must) {
  for (Lines lines(text); lines.next() && lines.number() <= max_lines_above_header;) {
    for (const char separator : {',', ';', '\t', '|'}) {
      const std::string_view line = lines.line().substr(0, max_row_bytes);
      const Row names = column_names(RowParser(separator).feed(line).value_or(Row()));
      if (names.size() > 1 && is_header(names)) {
        return read_rows(lines, separator, names, name);
      }
    }
  }
  if (must) {
    throw InputError(fmt::format("none of its first {} lines is a header, such as N,C,H,W,K,R,S",
                                 max_lines_above_header));
  }
  return std::nullopt;
}

}  // namespace opscope
