#pragma once

#include <fmt/format.h>

#include "engine/catalog/selection.h"
#include "engine/model/operator.h"
#include "tests/support/in_process.h"

namespace opscope::test {

/// The CPU's cases for an import, with the rest of `selection`.
inline std::vector<Case> cases_in(const Preset& preset, Selection selection = {}) {
  selection.presets = {{preset.name, {}, std::make_shared<const Preset>(preset)}};
  return select_cases(selection, find_device("cpu"));
}

/// "2 conv_fwd:n=1,...": each case's count, op and shape.
inline std::vector<std::string> counted_shapes(const std::vector<Case>& cases) {
  std::vector<std::string> lines;
  lines.reserve(cases.size());
  for (const Case& one : cases) {
    lines.push_back(
        fmt::format("{} {}:{}", one.count, one.problem.op->name, one.problem.shape.key()));
  }
  return lines;
}

}  // namespace opscope::test
