#include "gui/benchmark/run_plan.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/catalog/whole_models.h"
#include "engine/document/prose.h"
#include "engine/measure/budget.h"
#include "engine/report/listings/device_notes.h"

namespace opscope::gui {
namespace {

std::string overridden_note(const Selection& selection) {
  const std::string typed = to_lower(join(selection.shapes));
  std::vector<std::string> fields;
  for (const auto& [field, overrides] :
       {std::pair{"Batch", !selection.batches.empty() && !typed.empty()},
        {"Dtype", !selection.choices.dtypes.empty() && typed.find("dtype") != std::string::npos},
        {"Layout",
         !selection.choices.layouts.empty() && typed.find("layout") != std::string::npos}}) {
    if (overrides) {
      fields.emplace_back(field);
    }
  }
  const bool is_swept = !typed.empty() && !selection.sweeps.empty();
  return (fields.empty() ? ""
                         : fmt::format(" {} above {} your typed shape.", listed(fields),
                                       fields.size() == 1 ? "overrides" : "override")) +
         (is_swept ? " Sweep applies to your typed shape too." : "");
}

}  // namespace

RunRequest RunPlan::request() const {
  RunRequest whole = base;
  whole.cases = select_cases(selection, whole.device);
  whole.whole_models = whole_models_of(selection, whole.cases);
  return whole;
}

std::string RunPlan::estimate() const {
  const RunRequest whole = request();
  const RunEstimate full =
      estimate_run(whole.cases, whole.device, whole.settings, whole.whole_models);
  const std::optional<double> quick =
      quick_seconds(selection, whole.device, whole.settings, full.seconds);
  return describe(full, whole.cases.size()) + '.' + overridden_note(selection) +
         (quick ? fmt::format(" The quick version takes about {}.", format_duration(*quick)) : "") +
         join(names_of(found_steps(whole.device),
                       [](const std::string& steps) { return ' ' + steps; }),
              "");
}

}  // namespace opscope::gui
