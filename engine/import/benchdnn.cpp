#include "engine/import/benchdnn.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/foreign_text.h"
#include "engine/import/pattern.h"
#include "engine/ops/convolution/conv_fields.h"
#include "kernels/conv_shape.h"

namespace opscope {
namespace {

using Entries = std::map<std::string, std::int64_t>;

constexpr std::array<std::string_view, 22> entry_names{
    "g",  "mb", "ic", "oc", "id", "ih", "iw", "od", "oh", "ow", "kd",
    "kh", "kw", "sd", "sh", "sw", "pd", "ph", "pw", "dd", "dh", "dw"};

/// `text` follows the `n`: a name, perhaps quoted, and perhaps `*count` inside or after the quotes.
void read_name(std::string_view text, Layer& layer) {
  std::string name = without_marks(text, "\"\\");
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
    const std::int64_t value = parse_integer(digits, name, low, max_dimension);
    if (entries.emplace(name, value).first->second != value) {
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

/// Entries at their defaults do not make an axis.
std::optional<ConvAxis> given_axis(const Entries& entries, const std::string& letter) {
  const auto makes_axis = [&](const auto& item) {
    return item.first.ends_with(letter) && item.second != (item.first[0] == 's' ? 1 : 0);
  };
  return std::ranges::any_of(entries, makes_axis) ? std::optional(read_axis(entries, letter))
                                                  : std::nullopt;
}

ConvShape read_shape(const Entries& entries, const char* filters) {
  ConvShape shape{entry(entries, "mb").value_or(2), required(entries, "ic"),
                  required(entries, filters), entry(entries, "g").value_or(1)};
  const std::optional<ConvAxis> depth = given_axis(entries, "d");
  std::optional<ConvAxis> height = given_axis(entries, "h");
  const std::optional<ConvAxis> width = given_axis(entries, "w");
  // Depth alone is a cube, height alone a square, and width alone a one-dimensional convolution.
  if (!height && !width) {
    height = depth ? depth : read_axis(entries, "h");
  }
  shape.is_3d = depth.has_value();
  shape.axes = {depth.value_or(ConvAxis{}), height.value_or(ConvAxis{}), width ? *width : *height};
  return shape;
}

/// The sizes before any name.
std::string_view sizes_part(std::string_view descriptor) {
  const std::string_view sizes = descriptor.substr(0, descriptor.find('n'));
  return sizes.substr(0, sizes.find_last_not_of('_') + 1);
}

const RE2& lettered_matmul() {
  static const RE2 pattern(R"((?:m?b(\d+)_*)?m(\d+)_*n(\d+)_*k(\d+)_*(?:n(.*))?)");
  return pattern;
}

bool has_entry(std::string_view word, std::string_view name) {
  const std::size_t at = word.find(name);
  return at != std::string_view::npos && word.find_first_of("0123456789", at) == at + name.size();
}

}  // namespace

Layer parse_benchdnn(std::string_view descriptor) {
  Layer layer;
  const ConvShape shape = read_shape(read_entries(descriptor, layer), "oc");
  layer.fields = parse_key_fields(to_shape(shape, Dtype::f32).key());
  return layer;
}

Layer parse_lone_descriptor(std::string_view descriptor) {
  descriptor = trim(without_comment(descriptor));
  if (is_sized_matmul(descriptor)) {
    return parse_benchdnn_matmul(descriptor);
  }
  Layer unnamed;
  const Entries entries = read_entries(descriptor, unnamed);
  const auto has_filter = [](const auto& item) { return item.first[0] == 'k'; };
  if (entries.contains("ic") &&
      entries.contains("oc") != std::ranges::any_of(entries, has_filter)) {
    const char* const size = entries.contains("ih") ? "kh" : "ih";
    throw InputError(entries.contains("oc")
                         ? fmt::format("{} is missing; an inner product needs --ip before it", size)
                         : "oc is missing; a pooling needs --pool before it");
  }
  // Such a convolution would have outputs that read nothing but padding.
  if (std::ranges::any_of(read_shape(entries, "oc").axes, [](const ConvAxis& axis) {
        return axis.pad_end > axis.pad_begin && axis.pad_end >= axis.span() + axis.stride;
      })) {
    throw InputError(
        "its output is as large as a transposed convolution's; if it is none, put --conv before "
        "it");
  }
  return parse_benchdnn(descriptor);
}

Layer parse_benchdnn_matmul(std::string_view descriptor) {
  if (std::array<std::string, 5> parts;
      RE2::FullMatch(to_re2(descriptor), lettered_matmul(), parts.data(), &parts[1], &parts[2],
                     &parts[3], &parts[4])) {
    const auto& [batch, m, n, k, name] = parts;
    Layer layer{.fields = {{"op", "matmul"},
                           {"batch", batch.empty() ? "1" : batch},
                           {"m", m},
                           {"n", n},
                           {"k", k}}};
    read_name(name, layer);
    return layer;
  }
  std::vector<std::vector<std::int64_t>> operands;
  for (const std::string& operand : split(sizes_part(descriptor), ':')) {
    operands.push_back(parse_sizes(operand, 'x', "a matrix's size"));
  }
  if (operands.size() < 2) {
    throw InputError("a matmul is written 128x768:768x3072, not " + in_quotes(descriptor));
  }
  // A leading 1 says that the weights are shared.
  while (operands[1].size() > 2 && operands[1].front() == 1) {
    operands[1].erase(operands[1].begin());
  }
  Layer layer{.fields = matmul_fields(operands[0], operands[1])};
  layer.fields["op"] = "matmul";
  if (const std::size_t name = descriptor.find('n'); name != std::string_view::npos) {
    read_name(descriptor.substr(name + 1), layer);
  }
  return layer;
}

Layer parse_benchdnn_inner_product(std::string_view descriptor) {
  Layer layer;
  const Entries entries = read_entries(descriptor, layer);
  // Depth alone is a cube, and height alone a square.
  const std::int64_t depth = entry(entries, "id").value_or(1);
  const std::int64_t height = entry(entries, "ih").value_or(entries.contains("iw") ? 1 : depth);
  const std::int64_t k = product_of(
      std::array{required(entries, "ic"), depth, height, entry(entries, "iw").value_or(height)},
      "k");
  layer.fields = matmul_fields({entry(entries, "mb").value_or(2), k}, {k, required(entries, "oc")});
  layer.origin.batch = {"m", entry(entries, "mb").value_or(2)};
  return layer;
}

Layer parse_benchdnn_pooling(std::string_view descriptor, bool is_max, bool counts_padding) {
  Layer layer;
  const ConvShape shape = read_shape(read_entries(descriptor, layer), "ic");
  layer.fields = pooling_fields(shape, is_max, counts_padding);
  layer.origin.batch.size = shape.n;
  return layer;
}

bool is_sized_matmul(std::string_view descriptor) {
  const std::string_view sizes = sizes_part(descriptor);
  const std::size_t colon = sizes.find(':');
  return colon != std::string_view::npos && sizes.find('x') < colon &&
         sizes.find('x', colon) != std::string_view::npos &&
         sizes.find_first_not_of("0123456789x:") == std::string_view::npos &&
         !sizes.starts_with("0x");
}

bool is_lettered_matmul(std::string_view descriptor) {
  return RE2::FullMatch(to_re2(descriptor), lettered_matmul());
}

bool looks_like_benchdnn(std::string_view word) {
  const std::string_view sizes = sizes_part(word);
  const std::size_t first_digit = sizes.find_first_of("0123456789");
  return first_digit == 0
             ? is_sized_matmul(word)
             : first_digit <= 2 && contains(entry_names, sizes.substr(0, first_digit)) &&
                   (has_entry(sizes, "ic") || has_entry(sizes, "oc"));
}

}  // namespace opscope
