#include "engine/backends/onednn/onednn_choice.h"

#include <fmt/format.h>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope::onednn {
namespace {

/// oneDNN's reference kernels need up to a second for this much, and are refused more.
constexpr double max_reference_flops = 4e7;

}  // namespace

bool is_reference(const PrimitiveDesc& primitive) {
  return primitive.name().starts_with("ref");
}

bool fits(const PrimitiveDesc& primitive, std::int64_t workspace_limit) {
  return primitive.scratchpad().bytes() <= workspace_limit;
}

PrimitiveDesc settle_for_reference(const std::optional<PrimitiveDesc>& primitive,
                                   const Problem& problem, const std::string& what,
                                   Algorithm& notes) {
  if (!primitive) {
    throw Unsupported(fmt::format("on this CPU, oneDNN has no {} for this shape", what));
  }
  if (problem.flops() > max_reference_flops) {
    throw Unsupported(
        fmt::format("oneDNN has only its reference kernel ({}) for this {}, which "
                    "is too slow at this size",
                    primitive->name(), what));
  }
  notes.warnings.push_back(
      {"reference fallback",
       fmt::format("oneDNN has no fast kernel for this {} and used {}", what, primitive->name())});
  return *primitive;
}

std::vector<std::string> names_offered(const Search& search, const DeviceOptions& options) {
  std::vector<std::string> names;
  search([&](const PrimitiveDesc& own) {
    if (fits(own, options.workspace_limit)) {
      add_once(names, own.name());
    }
    return false;
  });
  return names;
}

PrimitiveDesc choose(const Problem& problem, const DeviceOptions& options, const Search& search,
                     Algorithm& notes) {
  const auto allowed = [&](const PrimitiveDesc& own) {
    return fits(own, options.workspace_limit) &&
           (options.algorithm.empty() || options.algorithm == own.name());
  };
  if (const auto fast =
          search([&](const auto& own) { return !is_reference(own) && allowed(own); })) {
    return *fast;
  }
  const std::string what = fmt::format("{} {}", name_of(problem.types.input), problem.op->name);
  return settle_for_reference(search(allowed), problem,
                              options.algorithm.empty() ? what : what + " by " + options.algorithm,
                              notes);
}

}  // namespace opscope::onednn
