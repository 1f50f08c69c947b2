#include "engine/import/onnx/values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

namespace opscope::onnx_import {
namespace {

using Element = Number (*)(Number, Number, Number);

const std::map<std::string, Element>& elementwise_ops() {
  static const std::map<std::string, Element> ops{
      {"Add", [](Number a, Number b, Number) { return a + b; }},
      {"Sub", [](Number a, Number b, Number) { return a - b; }},
      {"Mul", [](Number a, Number b, Number) { return a * b; }},
      {"Div", [](Number a, Number b, Number) { return a / b; }},
      {"Mod",
       [](Number a, Number b, Number) -> Number {
         return a >= 0 && b > 0 ? std::fmod(a, b) : NAN;
       }},
      {"Min", [](Number a, Number b, Number) { return std::min(a, b); }},
      {"Max", [](Number a, Number b, Number) { return std::max(a, b); }},
      {"Pow", [](Number a, Number b, Number) { return std::pow(a, b); }},
      {"Round", [](Number a, Number, Number) { return std::nearbyint(a); }},
      {"Not", [](Number a, Number, Number) { return static_cast<Number>(a == 0); }},
      {"And", [](Number a, Number b, Number) { return static_cast<Number>(a != 0 && b != 0); }},
      {"Or", [](Number a, Number b, Number) { return static_cast<Number>(a != 0 || b != 0); }},
      {"Neg", [](Number a, Number, Number) { return -a; }},
      {"Abs", [](Number a, Number, Number) { return std::abs(a); }},
      {"Floor", [](Number a, Number, Number) { return std::floor(a); }},
      {"Ceil", [](Number a, Number, Number) { return std::ceil(a); }},
      {"Sqrt", [](Number a, Number, Number) { return std::sqrt(a); }},
      {"Equal", [](Number a, Number b, Number) { return static_cast<Number>(a == b); }},
      {"Less", [](Number a, Number b, Number) { return static_cast<Number>(a < b); }},
      {"Greater", [](Number a, Number b, Number) { return static_cast<Number>(a > b); }},
      {"Where", [](Number a, Number b, Number c) { return a != 0 ? b : c; }},
  };
  return ops;
}

/// For inputs that are single values or as large as the output.
Numbers apply_elementwise(const Call& call, Element op, std::size_t count, std::size_t operands) {
  Numbers result(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::array<Number, 3> own{};
    for (std::size_t input = 0; input < operands; ++input) {
      const Numbers& values = call.values(input);
      if (values.size() != 1 && values.size() != count) {
        throw Doubt("it broadcasts");
      }
      own.at(input) = values[i % values.size()];
    }
    result[i] = op(own[0], own[1], own[2]);
  }
  return result;
}

/// Along the first axis. `rows` are positions on it.
Numbers take_rows(const Call& call, const Dims& rows) {
  const Numbers& values = call.values(0);
  const std::size_t count = call.dims(0).at(0);
  Numbers taken;
  for (const std::int64_t row : rows) {
    const std::size_t first = checked_axis(row, count) * values.size() / count;
    std::ranges::copy(std::span(values).subspan(first, values.size() / count),
                      std::back_inserter(taken));
  }
  return taken;
}

Numbers slice(const Call& call, const Dims& output) {
  const Dims axes = call.integers_or_attribute(3, "axes");
  const Dims starts = call.integers_or_attribute(1, "starts");
  if (starts.size() != 1 || (!axes.empty() && checked_axis(axes[0], output.size()) != 0)) {
    throw Doubt("it slices another axis");
  }
  const std::int64_t size = call.dims(0).at(0);
  const std::int64_t step = std::clamp(call.has(4) ? call.integers(4).at(0) : 1, -size, size);
  const std::int64_t start =
      std::max<std::int64_t>(std::min(starts[0] < 0 ? starts[0] + size : starts[0], size - 1), 0);
  Dims rows(output.at(0));
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    rows[i] = start + i * step;
  }
  return take_rows(call, rows);
}

Numbers transpose(const Call& call) {
  const Dims& dims = call.dims(0);
  if (dims.size() != 2 || list_attribute(call.node, "perm", {1, 0}) != Dims{1, 0}) {
    throw Doubt("it is not a matrix's transpose");
  }
  Numbers result(call.values(0).size());
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    result[i] = call.values(0)[i % dims[0] * dims[1] + i / dims[0]];
  }
  return result;
}

/// Of all of the input's values, or for Size of its sizes.
Number reduce(const Call& call) {
  static const std::map<std::string, std::string> steps{{"Size", "Mul"},
                                                        {"ReduceProd", "Mul"},
                                                        {"ReduceSum", "Add"},
                                                        {"ReduceMin", "Min"},
                                                        {"ReduceMax", "Max"}};
  const std::string& op = call.node.op_type();
  const Numbers values =
      op == "Size" ? Numbers(call.dims(0).begin(), call.dims(0).end()) : call.values(0);
  const Element step = elementwise_ops().at(steps.at(op));
  Number result = values.at(0);
  for (const Number value : std::span(values).subspan(1)) {
    result = step(result, value, 0);
  }
  return result;
}

Numbers range(const Call& call, std::size_t count) {
  Numbers values(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = call.values(0).at(0) + static_cast<Number>(i) * call.values(2).at(0);
  }
  return values;
}

Numbers compute(const Call& call, const Dims& dims, std::size_t count) {
  static const std::set<std::string> keeping{"Identity",  "Cast",    "CastLike", "Squeeze",
                                             "Unsqueeze", "Reshape", "Flatten",  "Expand"};
  const std::string& op = call.node.op_type();
  const bool is_on_first_axis = integer_attribute(call.node, "axis", 0) == 0 || dims.size() == 1;
  if (op == "Shape") {
    const Dims& all = call.dims(0);
    const std::int64_t start = integer_attribute(call.node, "start", 0);
    const std::size_t first =
        start < 0 ? std::max<std::int64_t>(start + std::ssize(all), 0) : start;
    const auto part = std::span(all).subspan(std::min(first, all.size()));
    return {part.begin(), part.begin() + static_cast<std::ptrdiff_t>(std::min(count, part.size()))};
  }
  if (op == "ConstantOfShape") {
    const onnx::AttributeProto* const value = find_attribute(call.node, "value");
    Numbers filled(count, value ? facts_of(value->t()).values.value().at(0) : 0);
    return filled;
  }
  if (op == "Concat" && is_on_first_axis) {
    Numbers joined;
    for (std::size_t input = 0; input < call.inputs.size(); ++input) {
      std::ranges::copy(call.values(input), std::back_inserter(joined));
    }
    return joined;
  }
  if (op == "Gather" &&
      (call.dims(0).size() == 1 || integer_attribute(call.node, "axis", 0) == 0)) {
    return take_rows(call, call.integers(1));
  }
  if (op == "Slice" || op == "Transpose") {
    return op == "Slice" ? slice(call, dims) : transpose(call);
  }
  if (keeping.contains(op)) {
    return apply_elementwise(call, [](Number a, Number, Number) { return a; }, count, 1);
  }
  if (call.inputs.size() != (op == "Where" ? 3 : std::min<std::size_t>(call.inputs.size(), 2))) {
    throw Doubt("it has too many inputs");
  }
  return apply_elementwise(call, elementwise_ops().at(op), count, call.inputs.size());
}

/// As the tensor's type holds it.
Number stored_as(int type, Number value) {
  if (type == onnx::TensorProto::FLOAT) {
    return static_cast<float>(value);
  }
  return type == onnx::TensorProto::BOOL ? static_cast<Number>(value != 0) : std::trunc(value);
}

}  // namespace

std::optional<Numbers> fold_values(const Call& call, const Facts& output) {
  using Type = onnx::TensorProto;
  std::size_t count = 1;
  for (const std::int64_t size : *output.dims) {
    count = std::min<std::size_t>(count * size, max_followed_values + 1);
  }
  const int type = output.type;
  if (count > max_followed_values || !is_standard(call.node) ||
      (type != Type::INT64 && type != Type::INT32 && type != Type::FLOAT && type != Type::BOOL)) {
    return std::nullopt;
  }
  try {
    const std::string& op = call.node.op_type();
    Numbers values;
    if (op == "Size" || op.starts_with("Reduce")) {
      values = {reduce(call)};
    } else {
      values = op == "Range" ? range(call, count) : compute(call, *output.dims, count);
    }
    if (values.size() != count ||
        !std::ranges::all_of(values, [](Number value) { return std::isfinite(value); })) {
      return std::nullopt;
    }
    std::ranges::transform(values, values.begin(),
                           [&](Number value) { return stored_as(type, value); });
    return values;
  } catch (const std::exception&) {
    return std::nullopt;  // Another op, or other inputs, than those above.
  }
}

}  // namespace opscope::onnx_import
