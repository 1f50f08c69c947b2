#include "engine/catalog/example_shapes.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// Smaller ones are windows, strides and the like.
constexpr std::int64_t largest_kept_size = 16;

/// Each large size divided: all at once, or else those that can be.
Problem with_sizes_divided(Problem problem, std::int64_t divisor) {
  Fields all;
  for (const ShapeField& field : problem.shape.fields) {
    if (field.in_key && field.value > largest_kept_size) {
      all[field.name] = std::to_string(field.value / divisor);
    }
  }
  const auto takes = [&](const Fields& changes) {
    try {
      problem = with_fields(problem, changes, problem.types.input);
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  if (!takes(all)) {
    for (const auto& change : all) {
      takes({change});
    }
  }
  return problem;
}

/// A definition's own sizes may be meant for a large GPU, and its checks run on the CPU.
Problem quick_to_check(Problem problem) {
  constexpr std::int64_t most_bytes = 48 * mebibyte;
  constexpr double most_flops = 4e9;
  while (problem.op->is_defined() &&
         (problem.bytes() > most_bytes || problem.flops() > most_flops)) {
    const Problem smaller = with_sizes_divided(problem, 2);
    if (smaller.shape == problem.shape) {
      break;
    }
    problem = smaller;
  }
  return problem;
}

void add_examples(const Operator& op, const std::vector<Dtype>& dtypes,
                  std::vector<std::string>& keys) {
  const Dtype usual = usual_plug_in_dtype(op);
  const auto listed = std::ranges::find_first_of(dtypes, op.dtypes);
  const Dtype dtype = listed == dtypes.end() || contains(dtypes, usual) ? usual : *listed;
  const Problem largest = quick_to_check(example_problem(op, dtype));
  for (const std::int64_t divisor : {4, 2, 1}) {
    const std::string sizes = with_sizes_divided(largest, divisor).shape.key();
    add_once(keys, fmt::format("{}:{}{}dtype={}", op.name, sizes, sizes.empty() ? "" : ",",
                               name_of(dtype)));
  }
}

}  // namespace

std::vector<std::string> shapes_for_plug_ins(const DeviceInfo& device, std::string_view only) {
  std::vector<std::string> keys;
  std::vector<std::string> covered;
  for (const ImplementationInfo& impl : device.implementations) {
    for (const auto& [name, dtypes] : impl.coverage) {
      if (impl.is_users && (only.empty() || only == impl.name || only == name)) {
        add_examples(find_operator_among(device.defined, name), dtypes, keys);
        covered.push_back(name);
      }
    }
  }
  for (const auto& op : device.defined) {
    if (!contains(covered, op->name) && (only.empty() || only == op->name)) {
      add_examples(*op, {}, keys);
    }
  }
  return keys;
}

}  // namespace opscope
