#include "engine/backends/cpu/onednn_choice.h"

#include <fmt/format.h>

#include <utility>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/problem/operator.h"

namespace opscope::onednn {
namespace {

using DataType = dnnl::memory::data_type;

/// oneDNN's reference kernels need up to a second for this much, and are refused more.
constexpr double max_reference_flops = 4e7;

}  // namespace

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

DataType data_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
      return DataType::f32;
    case Dtype::f16:
      return DataType::f16;
    case Dtype::bf16:
      return DataType::bf16;
    case Dtype::s8:
      return DataType::s8;
    case Dtype::s32:
      return DataType::s32;
    default:
      throw Unsupported(fmt::format("oneDNN has no {} on the CPU", name_of(dtype)));
  }
}

bool is_reference(const dnnl::primitive_desc& primitive) {
  return std::string_view(primitive.impl_info_str()).starts_with("ref");
}

bool fits(const dnnl::primitive_desc& primitive, std::int64_t workspace_limit) {
  return std::cmp_less_equal(primitive.scratchpad_desc().get_size(), workspace_limit);
}

dnnl::primitive_desc settle_for_reference(const std::optional<dnnl::primitive_desc>& primitive,
                                          const Problem& problem, const std::string& what,
                                          Algorithm& notes) {
  if (!primitive) {
    throw Unsupported(fmt::format("on this CPU, oneDNN has no {} for this shape", what));
  }
  if (problem.flops() > max_reference_flops) {
    throw Unsupported(
        fmt::format("oneDNN has only its reference kernel ({}) for this {}, which "
                    "is too slow at this size",
                    primitive->impl_info_str(), what));
  }
  notes.warnings.push_back(
      fmt::format("reference fallback: oneDNN has no fast kernel for this {} and used {}", what,
                  primitive->impl_info_str()));
  return *primitive;
}

std::vector<std::string> names_offered(const Search& search, const DeviceOptions& options) {
  std::vector<std::string> names;
  search([&](const dnnl::primitive_desc& own) {
    if (fits(own, options.workspace_limit)) {
      add_once(names, std::string(own.impl_info_str()));
    }
    return false;
  });
  return names;
}

dnnl::primitive_desc choose(const Problem& problem, const DeviceOptions& options,
                            const Search& search, Algorithm& notes) {
  const auto allowed = [&](const dnnl::primitive_desc& own) {
    return fits(own, options.workspace_limit) &&
           (options.algorithm.empty() || options.algorithm == own.impl_info_str());
  };
  if (const auto fast =
          search([&](const auto& own) { return !is_reference(own) && allowed(own); })) {
    return *fast;
  }
  const std::string what = fmt::format("{} {}", name_of(problem.dtype), problem.op->name());
  return settle_for_reference(search(allowed), problem,
                              options.algorithm.empty() ? what : what + " by " + options.algorithm,
                              notes);
}

}  // namespace opscope::onednn
