#include "engine/catalog/layer_cases.h"

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/table.h"
#include "engine/ops/weight_types.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

/// Those that cover the problem. If none does, one to give the reason: the first that knows the
/// op, or, unless some were named, the device's first.
Names implementations_for(const Problem& problem, const Names& wanted, const DeviceInfo& device) {
  Names takers;
  Names refusers;
  for (const std::string& name :
       wanted.empty() ? names_of(device.implementations, &ImplementationInfo::name) : wanted) {
    const ImplementationInfo& impl = device.implementation(name);
    if (impl.knows(problem)) {
      (impl.covers(problem) ? takers : refusers).push_back(impl.name);
    }
  }
  if (wanted.empty()) {
    refusers.push_back(device.implementations.front().name);
  }
  // The user's own kernel says why it has no time.
  for (const std::string& name : takers.empty() ? Names() : refusers) {
    if (device.implementation(name).is_users) {
      takers.push_back(name);
    }
  }
  return takers.empty() && !refusers.empty() ? Names{refusers.front()} : takers;
}

void add_outputs(Case one, const Names& impls, Names outputs, const DeviceInfo& device,
                 std::vector<Case>& cases) {
  if (outputs.empty() || one.problem.op->other_outputs(one.problem.types.input).empty()) {
    outputs = {std::string(name_of(one.problem.out_dtype()))};
  }
  for (const std::string& output : outputs) {
    if (!one.problem.set_out_dtype(output)) {
      continue;
    }
    for (const std::string& impl : implementations_for(one.problem, impls, device)) {
      one.impl = impl;
      // Beside the usual output, the other one is only for devices that have it.
      if (!one.problem.types.output || outputs.size() == 1 ||
          device.implementation(impl).covers(one.problem)) {
        cases.push_back(one);
      }
    }
  }
}

/// Those of the dtypes chosen for a layer in which its op runs.
std::vector<Dtype> dtypes_for(const Case& base, const Fields& fields, const Names& chosen) {
  const Operator& op = *base.problem.op;
  const std::string weights = fields.contains("weights") ? to_lower(fields.at("weights")) : "float";
  if (names_a_dtype(weights) && contains(op.dtypes, parse_dtype(weights))) {
    return {parse_dtype(weights)};
  }
  const Network* const network = base.origin.network.get();
  const bool follows = op.stays_in_floats && network != nullptr && !network->phase;
  std::vector<Dtype> dtypes;
  for (const std::string& name : chosen) {
    const Dtype dtype = parse_dtype(name);
    if (contains(op.dtypes, dtype) && (dtype != Dtype::f8 || weights == "float")) {
      add_once(dtypes, dtype);
    } else if (follows) {
      add_once(dtypes, float_type_beside(dtype));
    }
  }
  return dtypes;
}

}  // namespace

Names resolve(const Fields& fields, std::string_view field, const Names& asked,
              const Names& defaults, const std::string& fallback) {
  if (const auto own = fields.find(field); own != fields.end()) {
    return asked.empty() || contains(asked, own->second) ? Names{own->second} : Names{};
  }
  if (!asked.empty()) {
    return asked;
  }
  return defaults.empty() ? Names{fallback} : defaults;
}

std::vector<Case> cases_of(const Case& base, const Fields& fields, const Choices& asked,
                           const Choices& defaults, const DeviceInfo& device) {
  const Operator& op = *base.problem.op;
  const std::string first_dtype(name_of(op.dtypes.front()));
  // An op with only one dtype keeps it, so that choosing s8 does not drop the step that makes s8.
  const Names dtypes = op.dtypes.size() == 1
                           ? Names{first_dtype}
                           : resolve(fields, "dtype", asked.dtypes, defaults.dtypes, first_dtype);
  const Names layouts = op.has_layout
                            ? resolve(fields, "layout", asked.layouts, defaults.layouts, "native")
                            : Names{"native"};
  Names impls = asked.impls.empty() ? defaults.impls : asked.impls;
  // A plug-in is there because the user has named it, so a preset's own list does not drop it.
  for (const ImplementationInfo& impl : device.implementations) {
    if (impl.is_plug_in && asked.impls.empty() && !impls.empty()) {
      add_once(impls, impl.name);
    }
  }
  // A layer that names another device's implementation runs on this one's.
  if (fields.contains("impl") && std::ranges::count(device.implementations, fields.at("impl"),
                                                    &ImplementationInfo::name) > 0) {
    impls = resolve(fields, "impl", asked.impls, {}, "");
    if (impls.empty()) {
      return {};
    }
  }
  Names outputs = asked.out_dtypes.empty() ? defaults.out_dtypes : asked.out_dtypes;
  outputs = fields.contains("out_dtype") ? Names{fields.at("out_dtype")} : outputs;

  const std::vector<Dtype> taken_dtypes = dtypes_for(base, fields, dtypes);
  std::vector<Case> cases;
  Case one = base;
  for (const std::string& layout : layouts) {
    for (const Dtype dtype : taken_dtypes) {
      one.problem = make_problem(op, shape_fields(fields), dtype, parse_layout(layout));
      add_outputs(one, impls, outputs, device, cases);
    }
  }
  return cases;
}

std::vector<Case> quantizing_cases(const Case& product, const Names& impls,
                                   const DeviceInfo& device) {
  const Problem& problem = product.problem;
  if (problem.types.input != Dtype::s8 || !problem.op->has_gradients() || !product.origin.network) {
    return {};
  }
  const TensorSpec input = problem.inputs().front();
  const std::int64_t width = input.dims.back();
  const Fields fields{{"n", std::to_string(input.dims[0])},
                      {"c", std::to_string(input.dims[1])},
                      {"h", std::to_string(input.size() / input.dims[0] / input.dims[1] / width)},
                      {"w", std::to_string(width)}};
  Case base = product;
  base.problem = {&quantize_int8()};
  base.name = "quantize for " + product.name;
  base.origin.layer = product.origin.layer.empty() ? "" : "quantize for " + product.origin.layer;
  base.variant.algorithm.clear();
  const std::vector<Case> cases = cases_of(base, fields, {.impls = impls}, {}, device);
  return cases.empty() ? cases_of(base, fields, {}, {}, device) : cases;
}

}  // namespace opscope
