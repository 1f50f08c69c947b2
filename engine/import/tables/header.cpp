#include "engine/import/tables/header.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <dtl/dtl.hpp>
#include <functional>
#include <map>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope::table_import {
namespace {

using ColumnNames = std::map<std::string, std::string, std::less<>>;

/// "Stride (H)" is stride_h.
std::string plain_title(const std::string& title) {
  std::string text = to_lower(title);
  std::ranges::replace_if(
      text, [](char letter) { return contains(std::string_view("-./()[]#\n\r\t_"), letter); }, ' ');
  return join(split(text, ' '), "_");
}

/// Ours first.
void add_spellings(const std::string& spellings, ColumnNames& names) {
  const std::vector<std::string> words = split(spellings, ' ');
  for (const std::string& word : words) {
    names.try_emplace(word, words.front());
  }
}

/// Such as kernel_h, filter_height and h_stride.
void add_spellings_for_axes(ColumnNames& names) {
  for (const auto& [axis, word, window] :
       {std::array<std::string, 3>{"d", "depth", "t"}, {"h", "height", "r"}, {"w", "width", "s"}}) {
    const auto add = [&, letter = axis, whole = word](const std::string& ours, const char* stems) {
      for (const std::string& stem : split(stems, ' ')) {
        for (const std::string& own : {letter, whole}) {
          add_spellings(fmt::format("{0} {1}_{2} {1}{2} {2}_{1} {2}{1}", ours, stem, own), names);
        }
      }
    };
    add_spellings(fmt::format("{} {}", axis, word), names);
    add(axis, "i in input ifmap image img src");
    add(window, "k kernel filter fil kernel_size window");
    add("out_" + axis, "o out output ofmap dst");
    add("stride_" + axis, "stride strides");
    add("pad_" + axis, "pad padding");
    add("dilation_" + axis, "dilation dil");
    add_spellings("pad_end_" + axis, names);
    add_spellings("upscale_" + axis, names);
  }
}

const ColumnNames& column_names() {
  static const auto all = [] {
    ColumnNames names;
    for (const Operator* op : all_operators()) {
      for (const ShapeField& field : example_problem(*op).full_shape().fields) {
        add_spellings(field.name, names);
      }
    }
    for (const char* spellings :
         {"name layer layer_name",
          "count repeat repeats occurrences calls num_calls",
          "op operator op_type layer_type",
          "pass direction dir conv_kind",
          "dtype data_type datatype precision dt",
          "layout data_format memory_format",
          "batch batch_size batchsize minibatch mb bs batch_count",
          "c c_in cin ci ic in_c in_ch in_channels in_channel input_channels channels_in channels",
          "k c_out cout co oc out_c out_ch out_channels out_channel output_channels channels_out",
          "k filters num_filter num_filters",
          "tokens seq_len sequence_length seq_length",
          "groups group g",
          "kernel kernel_size ksize filter_size kernel_shape",
          "image input_size image_size resolution hw",
          "stride strides str",
          "pad pads",
          "dilation dilations dilation_rate",
          "stride_h sh",
          "stride_w sw",
          "pad_h ph",
          "pad_w pw"}) {
      add_spellings(spellings, names);
    }
    for (const char* name :
         {"set", "out_dtype", "impl", "key", "padding", "shift", "in_features", "out_features"}) {
      add_spellings(name, names);
    }
    add_spellings_for_axes(names);
    return names;
  }();
  return all;
}

Dialect dialect_of(const Row& titles) {
  if (contains(titles, "key")) {
    return Dialect::our_export;
  }
  if (contains(titles, "operationkind")) {
    return Dialect::cutlass;
  }
  return contains(titles, "ifmap_height") ? Dialect::scale_sim : Dialect::plain;
}

/// These letters have their usual meaning only in pairs.
std::string name_in_a_pair(const std::string& title, const Row& titles) {
  for (const auto& [first, second, field] :
       {std::array{"p", "q", "out"}, std::array{"u", "v", "stride"}}) {
    if ((title == first || title == second) && contains(titles, first) &&
        contains(titles, second)) {
      return std::string(field) + (title == first ? "_h" : "_w");
    }
  }
  return "";
}

std::string cutlass_name(const std::string& title, const Row& titles) {
  static const ColumnNames operands{{"a", "data"},         {"activation", "data"},
                                    {"b", "weights_type"}, {"filter", "weights_type"},
                                    {"output", "result"},  {"operationkind", "op"},
                                    {"z", "out_d"}};
  if (operands.contains(title)) {
    return operands.at(title);
  }
  // A product's C and D are operands, and a convolution's c and d are sizes.
  if ((title == "c" || title == "d") && contains(titles, "a")) {
    return title == "c" ? "result" : "";
  }
  return column_names().contains(title) ? column_names().at(title) : name_in_a_pair(title, titles);
}

std::string name_for(const std::string& title, const Header& header) {
  if (header.dialect == Dialect::cutlass) {
    return cutlass_name(title, header.titles);
  }
  const auto known = column_names().find(title);
  if (known == column_names().end()) {
    return name_in_a_pair(title, header.titles);
  }
  // Our export has columns of its own beside the key, and a layer's name may come twice.
  const bool gives_way =
      known->second != title && (header.dialect == Dialect::our_export ||
                                 (known->second == "name" && contains(header.titles, "name")));
  return gives_way || (header.dialect == Dialect::our_export && title == "pass") ? ""
                                                                                 : known->second;
}

/// Single letters that mean something else beside certain columns, as in Cin, Cout, K, S, P.
void settle_letters(Header& header) {
  const auto rename = [&](const char* letter, const char* name) {
    const auto found = std::ranges::find(header.titles, letter);
    if (found != header.titles.end()) {
      header.names[found - header.titles.begin()] = name;
    }
  };
  const auto has = [&](const char* name) { return contains(header.names, name); };
  if (std::ranges::count(header.names, "k") > 1 && !has("r") && !has("kernel")) {
    rename("k", "kernel");
  }
  if (has("kernel") && !has("r")) {
    rename("s", "stride");
    if (!contains(header.titles, "q")) {
      rename("p", "pad");
    }
  }
  if (!contains(header.titles, "a")) {
    rename("b", "batch");
  }
}

bool is_nearly(const std::string& title, const std::string& word) {
  if (title.size() < 4 || title.size() > word.size() + 1) {
    return false;
  }
  dtl::Diff<char, std::string> difference(title, word);
  difference.onOnlyEditDistance();
  difference.compose();
  return difference.getEditDistance() <= 2;
}

}  // namespace

std::optional<Header> Header::of(const Row& titles) {
  constexpr std::size_t most_columns = 1000;
  if (titles.size() < 2 || titles.size() > most_columns) {
    return std::nullopt;
  }
  Header header{names_of(titles, plain_title)};
  header.dialect = dialect_of(header.titles);
  header.names =
      names_of(header.titles, [&](const auto& title) { return name_for(title, header); });
  if (header.dialect == Dialect::plain) {
    settle_letters(header);
  }
  const auto known = std::ranges::count_if(header.names, std::not_fn(&std::string::empty));
  return known >= 3 || header.dialect == Dialect::our_export ? std::optional(header) : std::nullopt;
}

bool is_vague(const std::string& title) {
  constexpr std::array<std::string_view, 6> titles{"type", "kind",  "module",
                                                   "mode", "phase", "format"};
  return contains(titles, title);
}

bool may_change_the_shape(const std::string& title) {
  static const RE2 of_a_shape(
      "(^|_)(strid|pad|dil|group|kern|filt|batch|chan|depth|height|width|ceil|deconv|transposed$|"
      "transpose$|upsampl|atrous|separable)|^(d[dhw]|[pquv])$");
  static const RE2 of_a_result(
      "(^|_)(time|[mun]s|sec|name|id|.?flops|bytes|.?b|latency|rate|throughput|per|a)($|_)");
  const auto is_misspelt = [](const std::string& word) {
    constexpr std::array meant{"stride", "padding", "dilation", "groups", "kernel", "channels"};
    return std::ranges::any_of(meant, std::bind_front(is_nearly, word));
  };
  return !RE2::PartialMatch(title, of_a_result) &&
         (RE2::PartialMatch(title, of_a_shape) ||
          std::ranges::any_of(split(title, '_'), is_misspelt));
}

}  // namespace opscope::table_import
