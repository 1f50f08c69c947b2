#include "engine/import/onnx/facts.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace opscope::onnx_import {
namespace {

using onnx::TensorProto;

template <class T, class Field>
Numbers numbers_in(const TensorProto& tensor, const Field& field) {
  if (!tensor.has_raw_data()) {
    return Numbers(field.begin(), field.end());
  }
  std::vector<T> raw(std::min(tensor.raw_data().size() / sizeof(T), max_followed_values + 1));
  std::ranges::copy_n(tensor.raw_data().data(), static_cast<std::ptrdiff_t>(raw.size() * sizeof(T)),
                      reinterpret_cast<char*>(raw.data()));
  return Numbers(raw.begin(), raw.end());
}

std::optional<Numbers> stored_numbers(const TensorProto& tensor) {
  switch (tensor.data_type()) {
    case TensorProto::INT64:
      return numbers_in<std::int64_t>(tensor, tensor.int64_data());
    case TensorProto::INT32:
      return numbers_in<std::int32_t>(tensor, tensor.int32_data());
    case TensorProto::FLOAT:
      return numbers_in<float>(tensor, tensor.float_data());
    default:
      return std::nullopt;
  }
}

}  // namespace

const Dims& Call::dims(std::size_t input) const {
  if (!has(input) || !inputs[input]->dims) {
    throw Doubt("it lacks an input");
  }
  return *inputs[input]->dims;
}

const Numbers& Call::values(std::size_t input) const {
  if (!has(input) || !inputs[input]->values) {
    throw Doubt("it depends on values that are not in the file");
  }
  return *inputs[input]->values;
}

Dims Call::integers(std::size_t input) const {
  Dims whole;
  for (const Number value : values(input)) {
    using Limits = std::numeric_limits<std::int64_t>;
    whole.push_back(value >= Limits::min()
                        ? static_cast<std::int64_t>(std::min<Number>(value, Limits::max()))
                        : Limits::min());
  }
  return whole;
}

Dims Call::integers_or_attribute(std::size_t input, std::string_view name) const {
  return has(input) ? integers(input) : list_attribute(node, name);
}

std::size_t checked_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    throw Doubt("it names an axis that is not there");
  }
  return axis < 0 ? axis + count : axis;
}

double element_count(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), 1.0, std::multiplies());
}

Facts facts_of(const TensorProto& tensor) {
  Facts facts{tensor.data_type(), Dims(tensor.dims().begin(), tensor.dims().end())};
  if (const double count = element_count(*facts.dims); count <= max_followed_values) {
    std::optional<Numbers> numbers = stored_numbers(tensor);
    if (numbers && static_cast<double>(numbers->size()) == count) {
      facts.values = std::move(numbers);
    }
  }
  return facts;
}

}  // namespace opscope::onnx_import
