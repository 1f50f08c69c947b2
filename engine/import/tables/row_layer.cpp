#include "engine/import/tables/row_layer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "engine/base/names.h"
#include "engine/import/pattern.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope::table_import {
namespace {

// What people write in a table's cells for an op, a pass or a layout. Each `usual_` function
// returns our word, or else the one given, in lower case.

/// The first of the group of `spellings` that has the word, or else the word.
std::string usual_word(std::string_view word, std::initializer_list<const char*> spellings) {
  std::string plain = to_lower(word);
  std::ranges::replace_if(plain, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  for (const char* group : spellings) {
    if (const std::vector<std::string> words = split(group, ' '); contains(words, plain)) {
      return words.front();
    }
  }
  return plain;
}

std::string usual_op(std::string_view word) {
  return usual_word(word, {"conv_fwd conv conv2d conv3d convolution", "matmul gemm",
                           "max_pool maxpool maxpool2d maxpooling2d",
                           "avg_pool avgpool avgpool2d averagepool averagepooling2d"});
}

std::string usual_pass(std::string_view word) {
  return usual_word(
      word, {"fwd forward fprop fwd_i fwd_d fwd_b inference", "bwd_data backward_data dgrad bwd_d",
             "bwd_weights backward_weights backward_filter bwd_filter wgrad wrw bwd_w"});
}

std::string usual_layout(std::string_view word) {
  return usual_word(word, {"nhwc ndhwc channels_last", "nchw ncdhw channels_first contiguous"});
}

/// Whether it is a framework's name for a layer that we have no op for.
bool is_foreign_layer(std::string_view word) {
  static const RE2 foreign(
      "(?i).*(transpose|deconv|batch_?norm|dropout|upsampl|embedding|lstm|concat|flatten).*");
  return RE2::FullMatch(to_re2(word), foreign);
}

/// "op", "pass", "layout" or "dtype" if the word is one, and otherwise empty.
std::string field_for_word(std::string_view word) {
  constexpr std::array<std::string_view, 5> passes{"fwd", "bwd_data", "bwd_weights", "bwd",
                                                   "backward"};
  constexpr std::array<std::string_view, 6> dtypes{"f32", "tf32", "f16", "bf16", "s8", "s16"};
  if (is_foreign_layer(word) ||
      std::ranges::count(all_operators(), usual_op(word), &Operator::name) > 0) {
    return "op";
  }
  if (contains(passes, usual_pass(word))) {
    return "pass";
  }
  if (contains(dtypes, canonical_dtype_name(word))) {
    return "dtype";
  }
  return usual_layout(word) == "nchw" || usual_layout(word) == "nhwc" ? "layout" : "";
}

/// A spreadsheet may write 1024 as 1024.0, 1,024 or 1.024E+03. 1.000 could be either, so it stays
/// an error.
std::string plain_number(const std::string& cell) {
  static const RE2 zero_fraction(R"((-?\d+)[.,](?:0{1,2}|0{4,}))");
  static const RE2 grouped(R"([1-9]\d{0,2}([,. '\x{A0}\x{202F}]\d{3})+)");
  if (cell.find_first_not_of("0123456789") == std::string::npos) {
    return cell;
  }
  if (std::string whole; RE2::FullMatch(cell, zero_fraction, &whole)) {
    return whole;
  }
  static const RE2 scientific(R"(\d(?:[.,]\d+)?[eE]\+?\d\d?)");
  if (std::string with_point = cell; RE2::FullMatch(cell, scientific)) {
    std::ranges::replace(with_point, ',', '.');
    double number = 0;
    std::from_chars(with_point.data(), with_point.data() + with_point.size(), number);
    return number == std::trunc(number) ? fmt::format("{:.0f}", number) : cell;
  }
  const bool is_ambiguous = cell.size() <= 7 && (cell.ends_with(".000") || cell.ends_with(",000"));
  std::string digits;
  std::ranges::copy_if(cell, std::back_inserter(digits),
                       [](char letter) { return letter >= '0' && letter <= '9'; });
  return !is_ambiguous && RE2::FullMatch(cell, grouped) ? digits : cell;
}

/// Such as a number or "yes", where a name or "no" would say nothing of a shape.
bool says_something(const std::string& cell) {
  static const RE2 value(R"((?i)[(\[]?\d.*|true|yes|[ty]|same.*|valid)");
  return cell != "0" && RE2::FullMatch(cell, value);
}

/// "Precision" and "pass" may also say how well a model or a test did.
bool is_a_score(const std::string& title, const std::string& cell) {
  static const RE2 score(R"((?i)\d*[.,]\d+ ?%?|yes|no|true|false|ok|pass(ed)?|fail(ed)?)");
  return (title == "precision" || title == "pass") && RE2::FullMatch(cell, score);
}

Fields fields_in(const Header& header, const Row& cells) {
  Fields fields;
  for (std::size_t i = 0; i < std::max(header.names.size(), cells.size()); ++i) {
    const std::string name = i < header.names.size() ? header.names[i] : "";
    if (i >= cells.size() && !name.empty()) {
      throw InputError(fmt::format("the row ends before its {}", header.titles[i]));
    }
    if (i >= cells.size() || cells[i].empty()) {
      continue;
    }
    if (i >= header.names.size()) {
      throw InputError(fmt::format("{} lies past the header's last column", in_quotes(cells[i])));
    }
    const bool is_pair = name == "image" && cells[i].find(',') != std::string::npos;
    if (!name.empty() && !is_a_score(header.titles[i], cells[i])) {
      fields[name] = name == "name" || is_pair ? cells[i] : plain_number(cells[i]);
    } else if (header.dialect == Dialect::plain && says_something(cells[i]) &&
               may_change_the_shape(header.titles[i])) {
      throw InputError(fmt::format(
          "the unknown column {} may change the shape. Give it a field's name, such as stride_h, "
          "or remove it",
          in_quotes(header.titles[i])));
    }
  }
  return fields;
}

/// Takes an op, a pass, a layout or a dtype from a column such as "type", and an op from a name
/// such as MaxPool2d-3. Returns the columns that said nothing of the kind.
std::vector<std::string> read_vague_cells(const Header& header, const Row& cells, Fields& fields) {
  std::vector<std::string> unread;
  for (std::size_t i = 0; i < std::min(header.titles.size(), cells.size()); ++i) {
    if (!is_vague(header.titles[i]) || cells[i].empty()) {
      continue;
    }
    if (to_lower(cells[i]).find("depthwise") != std::string::npos && fields.contains("c")) {
      fields.try_emplace("groups", fields.at("c"));
      continue;
    }
    const std::string field = field_for_word(cells[i]);
    if (field.empty() || !fields.try_emplace(field, cells[i]).second) {
      unread.push_back("the unknown column " + in_quotes(header.titles[i]));
    }
  }
  static const RE2 class_name(R"(([A-Z]\w*[123]d)(?:[-_:] ?[\d-]+)?)");
  if (std::string op; fields.contains("name") &&
                      RE2::FullMatch(fields.at("name"), class_name, &op) &&
                      field_for_word(op) == "op") {
    fields.try_emplace("op", op);
  }
  return unread;
}

/// "3", "3x5" or "(3, 5)".
std::vector<std::string> axis_values(std::string text) {
  static const RE2 punctuation(R"([][(),xX*\x{D7}])");
  RE2::GlobalReplace(&text, punctuation, " ");
  return split(text, ' ');
}

/// `stride` stands for each axis's, and so do the others.
void spread_over_axes(Fields& fields) {
  if (fields.contains("padding") &&
      std::isalpha(static_cast<unsigned char>(fields.at("padding").front())) == 0) {
    fields.try_emplace("pad", *take(fields, "padding"));
  }
  if (fields.contains("r") && fields.contains("s") && fields.contains("kernel") &&
      std::isdigit(static_cast<unsigned char>(fields.at("kernel").front())) == 0) {
    fields.erase("kernel");  // Then it is the name of one.
  }
  for (const auto& [name, depth, height, width] :
       {std::array{"image", "d", "h", "w"},
        {"kernel", "t", "r", "s"},
        {"stride", "stride_d", "stride_h", "stride_w"},
        {"pad", "pad_d", "pad_h", "pad_w"},
        {"dilation", "dilation_d", "dilation_h", "dilation_w"}}) {
    const std::optional<std::string> text = take(fields, name);
    if (!text) {
      continue;
    }
    std::vector<std::string> values = axis_values(*text);
    if (values.size() == 1) {
      values.assign(fields.contains("d") ? 3 : 2, std::string(values.front()));
    }
    if (values.size() != 2 && values.size() != 3) {
      throw InputError(fmt::format("{} must be one number or one for each axis, not {}", name,
                                   in_quotes(*text)));
    }
    const std::array axes{width, height, depth};
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& value = values[values.size() - 1 - i];
      const std::string& own = fields.try_emplace(axes.at(i), value).first->second;
      if (own != value && std::string_view(name) == "kernel") {
        throw InputError(fmt::format("kernel is {}, but {} is {}", in_quotes(*text), axes.at(i),
                                     in_quotes(own)));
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

std::string op_of(Fields& fields) {
  const std::string likely = fields.contains("m") ? "matmul" : "conv_fwd";
  std::string op = usual_op(take(fields, "op").value_or(likely));
  const std::array<std::string_view, 3> passes{"fwd", "bwd_data", "bwd_weights"};
  std::string pass = usual_pass(take(fields, "pass").value_or("fwd"));
  if (contains(passes, usual_pass(op))) {
    pass = usual_pass(std::exchange(op, likely));
  }
  const auto number = parse_enum<std::size_t>(passes, pass, "pass");
  const std::vector<const Operator*> gradients = find_operator(op).gradients();
  if (number > gradients.size() && !op.ends_with(pass)) {
    throw InputError(fmt::format("{} has no pass {}", op, pass));
  }
  return number == 0 || gradients.empty() ? op : gradients[number - 1]->name;
}

/// Makes `in_features` and `out_features` the fields k and n. Returns whether it had either.
bool place_features(Fields& fields) {
  if (!fields.contains("in_features") && !fields.contains("out_features")) {
    return false;
  }
  for (const auto& [title, field] : {std::pair{"in_features", "k"}, {"out_features", "n"}}) {
    if (const auto size = take(fields, title); size && !fields.try_emplace(field, *size).second) {
      throw InputError(fmt::format("it has both {} and {}", title, field));
    }
  }
  const bool is_linear = !fields.contains("op") && !fields.contains("c");
  if (is_linear && fields.contains("n") != fields.contains("k")) {
    throw InputError("it needs both in_features and out_features");
  }
  return true;
}

/// A batch is the images of a convolution. A layer that has only features gets a row for each of
/// its batch's tokens.
void place_batch(Layer& layer) {
  Fields& fields = layer.fields;
  const bool names_features = place_features(fields);
  const std::optional<std::string> tokens = take(fields, "tokens");
  const bool has_only_features = fields.contains("n") && fields.contains("k") &&
                                 !fields.contains("m") && !fields.contains("c");
  if (has_only_features && (names_features || tokens || fields.contains("batch"))) {
    const std::int64_t batch =
        parse_integer(take(fields, "batch").value_or("1"), "batch", 1, max_dimension);
    fields["m"] =
        std::to_string(batch * parse_integer(tokens.value_or("1"), "tokens", 1, max_dimension));
    layer.origin.batch = {"m", batch};
  } else if (fields.contains("c") && fields.contains("batch") && !fields.contains("n")) {
    fields["n"] = *take(fields, "batch");
  }
}

/// Gives the layer its op, and fits the sizes to it.
void settle_op(Layer& layer) {
  Fields& fields = layer.fields;
  place_batch(layer);
  fields["op"] = op_of(fields);
  const Operator& op = find_operator(fields.at("op"));
  if (op.batch_field == "n") {
    fields.try_emplace("n", "1");
  }
  if (op.name.ends_with("_pool") && fields.contains("k") && fields["k"] == fields["c"]) {
    fields.erase("k");
  }
}

/// SCALE-Sim rounds the output's size up, and takes a layer with DP in its name as depthwise.
void follow_scale_sim(Layer& layer) {
  Fields& fields = layer.fields;
  const auto number = [&](const std::string& name) {
    return parse_integer(fields.contains(name) ? fields.at(name) : "1", name, 1, max_dimension);
  };
  for (const auto& [in, window] : {std::pair<std::string, std::string>{"h", "r"}, {"w", "s"}}) {
    const std::int64_t stride = number("stride_" + in);
    if (const std::int64_t rest = (number(in) - number(window)) % stride; rest > 0) {
      fields.try_emplace("pad_end_" + in, std::to_string(stride - rest));
    }
  }
  if (layer.name.find("DP") != std::string::npos) {
    fields["groups"] = std::to_string(number("c"));
    fields["k"] = std::to_string(number("c") * number("k"));
  }
}

/// From "f16:column" or "f16:nhwc".
Operand cutlass_operand(const std::optional<std::string>& cell) {
  std::vector<std::string> parts = split(to_lower(cell.value_or("")), ':');
  parts.resize(2);
  static const Fields tags{{"row", "ab"}, {"t", "ab"}, {"column", "ba"}, {"n", "ba"}};
  return {parts[0], tags.contains(parts[1]) ? tags.at(parts[1]) : parts[1]};
}

/// The profiler has a row for each kernel that it tried, so rows are not counted.
LoggedCall read_cutlass_row(Fields fields) {
  const Operands operands{cutlass_operand(take(fields, "data")),
                          cutlass_operand(take(fields, "weights_type")),
                          cutlass_operand(take(fields, "result"))};
  const std::string kind = fields.contains("op") ? to_lower(fields.at("op")) : "";
  if (kind != "gemm" && kind != "conv2d" && kind != "conv3d") {
    return {{}, {"CUTLASS's " + in_quotes(kind)}};
  }
  fields["op"] = op_of(fields);
  LoggedCall call;
  call.add({.count = 0, .fields = std::move(fields)}, operands);
  return call;
}

}  // namespace

LoggedCall read_row(const Header& header, const Row& cells) {
  Fields fields = fields_in(header, cells);
  if (header.dialect == Dialect::cutlass) {
    return read_cutlass_row(std::move(fields));
  }
  LoggedCall call;
  if (header.dialect == Dialect::plain) {
    call.left_out = read_vague_cells(header, cells, fields);
  }
  if (fields.contains("op") && is_foreign_layer(fields.at("op"))) {
    throw Unsupported(shortened(fields.at("op"), 40));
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
  if (fields.contains("layout")) {
    fields["layout"] = usual_layout(fields.at("layout"));
  }
  spread_over_axes(fields);
  layer.fields = std::move(fields);
  settle_op(layer);
  if (header.dialect == Dialect::scale_sim) {
    follow_scale_sim(layer);
  }
  const bool is_unsigned =
      layer.fields.contains("dtype") && canonical_dtype_name(layer.fields.at("dtype")) == "u8";
  call.add(std::move(layer), {{is_unsigned ? "u8" : ""}});
  return call;
}

}  // namespace opscope::table_import
