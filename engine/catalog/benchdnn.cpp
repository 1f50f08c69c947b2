#include "engine/catalog/benchdnn.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/names.h"
#include "kernels/conv_shape.h"

namespace opscope {
namespace {

using Entries = std::map<std::string, std::int64_t>;

constexpr std::array<std::string_view, 22> entry_names{
    "g",  "mb", "ic", "oc", "id", "ih", "iw", "od", "oh", "ow", "kd",
    "kh", "kw", "sd", "sh", "sw", "pd", "ph", "pw", "dd", "dh", "dw"};

/// `text` follows the `n`: a name, perhaps quoted, and perhaps `*count` inside or after the quotes.
void read_name(std::string_view text, Layer& layer) {
  std::string name(text);
  std::erase(name, '"');
  const std::size_t star = name.rfind('*');
  if (star != std::string::npos && star + 1 < name.size() &&
      name.find_first_not_of("0123456789", star + 1) == std::string::npos) {
    layer.count = parse_integer(name.substr(star + 1), "the repeat count", 1, max_dimension);
    name.resize(star);
  }
  layer.name = trim(name);
}

std::string_view without_comment(std::string_view text) {
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    quoted = quoted != (text[i] == '"');
    if (text[i] == '#' && !quoted) {
      return text.substr(0, i);
    }
  }
  return text;
}

Entries read_entries(std::string_view text, Layer& layer) {
  const auto next = [&](std::size_t length) {
    const std::string_view piece = text.substr(0, length);
    text.remove_prefix(piece.size());
    return piece;
  };
  Entries entries;
  for (next(text.find_first_not_of('_')); !text.empty(); next(text.find_first_not_of('_'))) {
    if (text.front() == 'n') {
      read_name(text.substr(1), layer);
      break;
    }
    const std::string name(
        find_named(entry_names, next(text.find_first_of("-0123456789_")), "descriptor entry"));
    const std::string_view digits = next(text.find_first_not_of("-0123456789"));
    const std::int64_t low = name[0] == 'p' || name[0] == 'd' ? 0 : 1;
    if (!entries.emplace(name, parse_integer(digits, name, low, max_dimension)).second) {
      throw InputError(name + " is given twice");
    }
  }
  return entries;
}

std::optional<std::int64_t> entry(const Entries& entries, const std::string& name) {
  const auto found = entries.find(name);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

std::int64_t required(const Entries& entries, const std::string& name) {
  if (!entries.contains(name)) {
    throw InputError(name + " is missing");
  }
  return entries.at(name);
}

/// `letter` is d, h or w.
ConvAxis read_axis(const Entries& entries, const std::string& letter) {
  ConvAxis axis{required(entries, "i" + letter), required(entries, "k" + letter),
                entry(entries, "s" + letter).value_or(1),
                entry(entries, "d" + letter).value_or(0) + 1};
  const std::optional<std::int64_t> out = entry(entries, "o" + letter);
  const std::int64_t total = out ? (*out - 1) * axis.stride + axis.span() - axis.in : 0;
  axis.pad_begin = entry(entries, "p" + letter).value_or(std::max<std::int64_t>(total / 2, 0));
  // Equal pads where they give the output size, so that a layer has one key whatever its source.
  axis.pad_end = axis.pad_begin;
  if (out && (axis.span() > axis.padded() || axis.out() != *out)) {
    axis.pad_end = std::max<std::int64_t>(total - axis.pad_begin, 0);
    if (axis.out() != *out) {
      throw InputError(fmt::format("o{} is {}, but the other entries give at least {}", letter,
                                   *out, axis.out()));
    }
  }
  return axis;
}

void put_axis(const ConvAxis& axis, const std::string& letter, const char* taps, Fields& fields) {
  fields[letter] = std::to_string(axis.in);
  fields[taps] = std::to_string(axis.taps);
  fields["stride_" + letter] = std::to_string(axis.stride);
  fields["dilation_" + letter] = std::to_string(axis.dilation);
  fields["pad_" + letter] = std::to_string(axis.pad_begin);
  fields["pad_end_" + letter] = std::to_string(axis.pad_end);
}

}  // namespace

Layer parse_benchdnn(std::string_view descriptor) {
  Layer layer;
  const Entries entries = read_entries(trim(without_comment(descriptor)), layer);
  layer.fields = {{"n", std::to_string(entry(entries, "mb").value_or(2))},
                  {"c", std::to_string(required(entries, "ic"))},
                  {"k", std::to_string(required(entries, "oc"))},
                  {"groups", std::to_string(entry(entries, "g").value_or(1))}};
  const auto given = [&](const std::string& letter) -> std::optional<ConvAxis> {
    const auto is_of_axis = [&](const auto& item) { return item.first.ends_with(letter); };
    return std::ranges::any_of(entries, is_of_axis) ? std::optional(read_axis(entries, letter))
                                                    : std::nullopt;
  };
  const std::optional<ConvAxis> depth = given("d");
  std::optional<ConvAxis> height = given("h");
  std::optional<ConvAxis> width = given("w");
  // Depth alone is a cube, height alone a square, and width alone a one-dimensional convolution.
  if (!height && !width) {
    height = depth ? depth : read_axis(entries, "h");
  }
  if (depth) {
    put_axis(*depth, "d", "t", layer.fields);
  }
  put_axis(height.value_or(ConvAxis{}), "h", "r", layer.fields);
  put_axis(width ? *width : *height, "w", "s", layer.fields);
  return layer;
}

}  // namespace opscope
