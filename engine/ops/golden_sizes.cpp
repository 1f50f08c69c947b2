#include "engine/ops/golden_sizes.h"

#include <fmt/format.h>

#include "engine/base/errors.h"

namespace opscope {
namespace {

template <class T>
void assign(const std::string& what, const std::vector<T>& values,
            const std::vector<std::string>& names, Fields& fields) {
  if (values.size() != names.size()) {
    throw InputError(fmt::format("{} needs {} values, not {}", what, names.size(), values.size()));
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    fields[names[i]] = fmt::to_string(values[i]);
  }
}

}  // namespace

const std::vector<std::int64_t>& GoldenSizes::tensor(const std::string& name) const {
  if (!dims.contains(name)) {
    throw InputError("there is no tensor " + name);
  }
  return dims.at(name);
}

Fields GoldenSizes::dims_as(const std::string& name, const std::vector<std::string>& names) const {
  Fields fields;
  assign("the shape of " + name, tensor(name), names, fields);
  return fields;
}

void GoldenSizes::copy(const std::string& param, const std::vector<std::string>& names,
                       Fields& fields) const {
  if (params.contains(param)) {
    assign(param, params.at(param), names, fields);
    accept(param);
  }
}

}  // namespace opscope
