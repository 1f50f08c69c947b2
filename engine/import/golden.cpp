#include "engine/import/golden.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t max_file_bytes = 64 * mebibyte;

double number(const Json& value) {
  return value.is_boolean() ? static_cast<double>(value.get<bool>()) : value.get<double>();
}

Fields read_fields(const Operator& op, const Json& file, Dtype dtype) {
  const auto& params = file.at("params").get_ref<const Json::object_t&>();
  GoldenSizes sizes{.dtype = dtype};
  for (const auto& [name, value] : params) {
    if (!value.is_string()) {
      sizes.params[name] =
          value.is_array() ? value.get<std::vector<double>>() : std::vector<double>{number(value)};
    }
  }
  for (const char* side : {"inputs", "outputs"}) {
    for (const auto& [name, tensor] : file.at(side).get_ref<const Json::object_t&>()) {
      sizes.dims[name] = tensor.at("shape").get<std::vector<std::int64_t>>();
    }
  }
  Fields fields = op.golden_fields(sizes);
  for (const auto& [name, value] : params) {
    if (sizes.accepted.contains(name)) {
      continue;
    }
    const std::string text = value.is_string()
                                 ? value.get<std::string>()
                                 : fmt::to_string(fmt::join(sizes.params.at(name), ","));
    if (const std::string& known = fields.emplace(name, text).first->second; known != text) {
      throw InputError(
          fmt::format("{} is {}, but the rest of the case makes it {}", name, text, known));
    }
  }
  return fields;
}

bool holds(Dtype dtype, double value) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      return value == std::trunc(value) && value >= std::numeric_limits<T>::min() &&
             value <= std::numeric_limits<T>::max();
    } else {
      return std::isfinite(static_cast<double>(T(value)));
    }
  });
}

Tensor make_tensor(const TensorSpec& spec, const std::vector<double>& values) {
  if (std::ssize(values) != spec.size()) {
    throw InputError(fmt::format("{} has {} values, but its shape holds {}", spec.name,
                                 values.size(), spec.size()));
  }
  Tensor tensor(spec);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (!holds(spec.dtype, values[i])) {
      throw InputError(fmt::format("{} is {}, which {} cannot hold", spec.element_name(i),
                                   values[i], name_of(spec.dtype)));
    }
    tensor.set(i, values[i]);
  }
  return tensor;
}

Tensor read_tensor(const Json& tensors, const TensorSpec& spec) {
  const Json& entry = tensors.at(spec.name);
  const auto dims = entry.at("shape").get<std::vector<std::int64_t>>();
  const Dtype dtype = parse_dtype(entry.at("dtype").get<std::string>());
  if (dims != spec.dims || dtype != spec.dtype) {
    throw InputError(fmt::format("{} is {} {}, but the rest of the case makes it {} {}", spec.name,
                                 name_of(dtype), fmt::join(dims, "x"), name_of(spec.dtype),
                                 fmt::join(spec.dims, "x")));
  }
  return make_tensor(spec, entry.at("data").get<std::vector<double>>());
}

/// A case's dtype is that of its first operand, which is x where there is one.
Dtype read_dtype(const Json& inputs) {
  if (inputs.empty()) {
    throw InputError("it has no inputs");
  }
  const Json& operand = inputs.contains("x") ? inputs.at("x") : inputs.front();
  return parse_dtype(operand.at("dtype").get<std::string>());
}

GoldenCase read_case(const Json& file) {
  GoldenCase golden{.name = std::string(trim(file.at("name").get<std::string>()))};
  const Operator& op = find_operator(to_lower(file.at("op").get<std::string>()));
  const Dtype dtype = read_dtype(file.at("inputs"));
  if (!contains(op.dtypes, dtype)) {
    golden.unsupported =
        fmt::format("opscope has no op {} in {}", in_quotes(op.name), name_of(dtype));
    return golden;
  }
  golden.problem = make_problem(op, read_fields(op, file, dtype), dtype);
  for (const TensorSpec& spec : golden.problem->inputs()) {
    golden.inputs.push_back(spec.role == TensorRole::scalar
                                ? make_tensor(spec, {file.at("params").at(spec.name).get<double>()})
                                : read_tensor(file.at("inputs"), spec));
  }
  op.validate(*golden.problem, golden.inputs);
  for (const TensorSpec& spec : golden.problem->outputs()) {
    golden.outputs.push_back(read_tensor(file.at("outputs"), spec));
  }
  golden.absolute = file.at("tolerance").at("abs").get<double>();
  golden.relative = file.at("tolerance").at("rel").get<double>();
  return golden;
}

}  // namespace

GoldenCase read_golden(const std::filesystem::path& path) {
  const std::string text = read_file(path, max_file_bytes);
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("{} is not a usable golden case: {}", path.string(), cause));
  };
  try {
    return read_case(Json::parse(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.kind.101] cause"
    throw refuse(message.substr(message.find(' ') + 1));
  } catch (const InputError& error) {
    throw refuse(error.what());
  }
}

}  // namespace opscope
