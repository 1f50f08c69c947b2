#include "engine/ops/convolution/conv_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/base/names.h"
#include "engine/ops/golden_sizes.h"

namespace opscope {
namespace {

/// The largest stride, dilation or pad. The libraries multiply these in 32 bits.
constexpr std::int64_t max_step = 65535;

constexpr std::int64_t max_upscale = 16;

struct AxisNames {
  const char* in;
  const char* taps;
  const char* word;

  std::string field(std::string_view prefix) const {
    return std::string(prefix).append("_").append(in);
  }
};
constexpr std::array<AxisNames, 3> axis_names{
    {{"d", "t", "depth"}, {"h", "r", "height"}, {"w", "s", "width"}}};

std::size_t first_axis(const ConvShape& conv) {
  return conv.axes.size() - conv.spatial().size();
}

enum class Padding : std::uint8_t { valid, same };
constexpr std::array<std::string_view, 2> padding_names{"valid", "same"};

void read_pads(FieldReader& reader, const AxisNames& names, std::optional<Padding> padding,
               ConvAxis& axis) {
  const auto begin = reader.number(names.field("pad"), 0, max_step);
  const auto end = reader.number(names.field("pad_end"), 0, max_step);
  if (padding && (begin || end)) {
    throw InputError("give either padding or the pads, not both");
  }
  if (padding == Padding::same) {
    const std::int64_t in = axis.in * axis.upscale;
    const std::int64_t out = (in + axis.stride - 1) / axis.stride;
    const auto total = std::max<std::int64_t>((out - 1) * axis.stride + axis.span() - in, 0);
    if (total > 2 * max_step) {
      throw InputError(fmt::format("SAME padding would pass the limit of {} a side", max_step));
    }
    axis.pad_begin = total / 2;
    axis.pad_end = total - axis.pad_begin;
  } else {
    axis.pad_begin = begin.value_or(0);
    axis.pad_end = end.value_or(axis.pad_begin);
  }
}

ConvAxis read_axis(FieldReader& reader, const AxisNames& names, std::optional<Padding> padding,
                   Dtype dtype) {
  ConvAxis axis;
  axis.in = reader.size(names.in);
  axis.taps = reader.size(names.taps);
  axis.stride = reader.number(names.field("stride"), 1, max_step).value_or(1);
  axis.dilation = reader.number(names.field("dilation"), 1, max_step).value_or(1);
  if (dtype == Dtype::s16) {
    axis.upscale = reader.number(names.field("upscale"), 1, max_upscale).value_or(1);
  }
  read_pads(reader, names, padding, axis);
  if (axis.span() > axis.padded()) {
    throw InputError(fmt::format("the filter spans {} in {}, but the padded input has only {}",
                                 axis.span(), names.word, axis.padded()));
  }
  reader.confirm(names.field("out"), axis.out());
  return axis;
}

/// "3x3", or "3" if `merge` and all are the same.
std::string per_axis_text(const ConvShape& conv, std::int64_t ConvAxis::* member, bool merge) {
  const std::vector<std::int64_t> values = per_axis(conv, member);
  if (merge && std::ranges::count(values, values[0]) == std::ssize(values)) {
    return std::to_string(values[0]);
  }
  return fmt::to_string(fmt::join(values, "x"));
}

}  // namespace

ConvShape read_conv_shape(FieldReader& reader, Dtype dtype) {
  ConvShape conv;
  conv.n = reader.size("n");
  conv.c = reader.size("c");
  conv.k = reader.size("k");
  conv.groups = reader.number("groups", 1).value_or(1);
  conv.is_3d = reader.has("d") || reader.has("t");
  std::optional<Padding> padding;
  if (const auto name = reader.text("padding")) {
    padding = parse_enum<Padding>(padding_names, *name, "padding");
  }
  for (std::size_t i = first_axis(conv); i < conv.axes.size(); ++i) {
    conv.axes[i] = read_axis(reader, axis_names[i], padding, dtype);
  }
  if (conv.c % conv.groups != 0 || conv.k % conv.groups != 0) {
    throw InputError(fmt::format("{} groups do not divide {} input and {} output channels",
                                 conv.groups, conv.c, conv.k));
  }
  require_countable("input", input_dims(conv));
  require_countable("filter", filter_dims(conv));
  require_countable("output", output_dims(conv));
  return conv;
}

Shape to_shape(const ConvShape& conv, Dtype dtype) {
  Shape shape;
  const auto add_per_axis = [&](const auto& make_field) {
    for (std::size_t i = first_axis(conv); i < conv.axes.size(); ++i) {
      shape.fields.push_back(make_field(axis_names[i], conv.axes[i]));
    }
  };
  const auto add_optional = [&](std::string_view prefix, auto value, auto standard) {
    add_per_axis([&](const AxisNames& names, const ConvAxis& axis) {
      const std::int64_t number = std::invoke(value, axis);
      return ShapeField{names.field(prefix), number, number != std::invoke(standard, axis)};
    });
  };
  const auto always = [](std::int64_t value) { return [=](const ConvAxis&) { return value; }; };

  shape.fields = {{"n", conv.n}, {"c", conv.c}};
  add_per_axis([](const auto& names, const auto& axis) { return ShapeField{names.in, axis.in}; });
  shape.fields.push_back({"k", conv.k});
  add_per_axis(
      [](const auto& names, const auto& axis) { return ShapeField{names.taps, axis.taps}; });
  add_optional("stride", &ConvAxis::stride, always(1));
  add_optional("pad", &ConvAxis::pad_begin, always(0));
  add_optional("pad_end", &ConvAxis::pad_end, &ConvAxis::pad_begin);
  add_optional("dilation", &ConvAxis::dilation, always(1));
  shape.fields.push_back({"groups", conv.groups, conv.groups != 1});
  add_optional("out", &ConvAxis::out, &ConvAxis::out);
  if (dtype == Dtype::s16) {
    add_optional("upscale", &ConvAxis::upscale, always(1));
  }
  return shape;
}

ConvShape to_conv_shape(const Shape& shape) {
  ConvShape conv{shape.at("n"), shape.at("c"), shape.at("k"), shape.at("groups"),
                 shape.find("d").has_value()};
  for (std::size_t i = first_axis(conv); i < conv.axes.size(); ++i) {
    const AxisNames& names = axis_names[i];
    conv.axes[i] = {shape.at(names.in),
                    shape.at(names.taps),
                    shape.at(names.field("stride")),
                    shape.at(names.field("dilation")),
                    shape.at(names.field("pad")),
                    shape.at(names.field("pad_end")),
                    shape.find(names.field("upscale")).value_or(1)};
  }
  return conv;
}

Fields golden_conv_fields(const GoldenSizes& sizes, ConvPass pass) {
  const std::string x = pass == ConvPass::backward_data ? "dx" : "x";
  const std::string w = pass == ConvPass::backward_weights ? "dw" : "w";
  const auto axes = std::span(axis_names).last(sizes.tensor(x).size() == 5 ? 3 : 2);
  const auto names = [&](std::vector<std::string> leading, const auto& name_of_axis) {
    std::ranges::copy(names_of(axes, name_of_axis), std::back_inserter(leading));
    return leading;
  };
  Fields fields = sizes.dims_as(x, names({"n", "c"}, &AxisNames::in));
  // The filter's second dimension is checked when its data is read. `merge` keeps the input's c.
  fields.merge(sizes.dims_as(w, names({"k", "c"}, &AxisNames::taps)));
  sizes.copy("input_shape", names({"n", "c"}, &AxisNames::in), fields);
  sizes.copy("kernel", names({}, &AxisNames::taps), fields);
  for (const std::string param : {"stride", "dilation", "pad_begin", "pad_end", "upscale"}) {
    const auto field = [&](const AxisNames& axis) {
      return axis.field(param == "pad_begin" ? "pad" : param);
    };
    sizes.copy(param, names({}, field), fields);
  }
  return fields;
}

std::string describe_conv(const ConvShape& conv) {
  std::string text = per_axis_text(conv, &ConvAxis::taps, false);
  if (const std::string stride = per_axis_text(conv, &ConvAxis::stride, true); stride != "1") {
    text += "/" + stride;
  }
  if (const std::string gaps = per_axis_text(conv, &ConvAxis::dilation, true); gaps != "1") {
    text += " d" + gaps;
  }
  if (conv.groups != 1) {
    text += fmt::format(" g{}", conv.groups);
  }
  return fmt::format("{} {}→{} @{} n{}", text, conv.c, conv.k,
                     per_axis_text(conv, &ConvAxis::in, false), conv.n);
}

std::vector<std::int64_t> input_dims(const ConvShape& conv) {
  return per_axis(conv, &ConvAxis::in, {conv.n, conv.c});
}

std::vector<std::int64_t> filter_dims(const ConvShape& conv) {
  return per_axis(conv, &ConvAxis::taps, {conv.k, conv.c / conv.groups});
}

std::vector<std::int64_t> output_dims(const ConvShape& conv) {
  return per_axis(conv, &ConvAxis::out, {conv.n, conv.k});
}

}  // namespace opscope
