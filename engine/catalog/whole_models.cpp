#include "engine/catalog/whole_models.h"

#include <set>

#include "engine/base/names.h"
#include "engine/catalog/sources.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// Empty unless the case is of a layer that decides its sum's dtype, in a model that can be run so.
std::optional<WholeModel> model_of(const Selection& selection, const Preset& preset,
                                   const Case& one) {
  const Problem& problem = one.problem;
  if (one.preset != preset.name || !one.origin.network || problem.op->is_light ||
      problem.op->stays_in_floats || problem.types.input == Dtype::f8) {
    return std::nullopt;
  }
  const Network& network = *one.origin.network;
  if (preset.model && (network.phase->trains() || network.phase->gpus > 1)) {
    throw InputError("a model is timed end to end on one device, and not in training");
  }
  if (preset.model) {
    return WholeModel{.network = network.name,
                      .dtype = problem.dtype_label(),
                      .config = preset.model_config,
                      .phase = network.phase};
  }
  const bool is_retyped = !selection.choices.dtypes.empty();
  if (is_retyped && preset.defaults.dtypes != std::vector{problem.dtype_label()}) {
    return std::nullopt;
  }
  return WholeModel{
      .network = network.name,
      .dtype = is_retyped ? problem.dtype_label() : "",
      .onnx_path = preset.onnx_path,
      .dimensions = preset.dimensions,
      .batch = selection.batches.empty() && !selection.is_quick ? 0 : one.origin.batch.size};
}

}  // namespace

std::vector<WholeModel> whole_models_of(const Selection& selection, std::span<const Case> cases) {
  if (!selection.times_whole_models) {
    return {};
  }
  if (!selection.sweeps.empty() || selection.tries_every_configuration ||
      selection.tries_neighbours) {
    throw InputError("a model is timed end to end as it is, and so not with a sweep or a study");
  }
  std::vector<WholeModel> models;
  std::set<std::string> seen;
  for (const Source& source : sources_of(selection)) {
    const Preset& preset = *source.preset;
    for (const Case& one : preset.model || !preset.onnx_path.empty() ? cases : cases.first(0)) {
      if (std::optional<WholeModel> model = model_of(selection, preset, one);
          model && seen.insert(model->network + '\n' + model->dtype).second) {
        models.push_back(std::move(*model));
      }
    }
  }
  if (models.empty()) {
    throw InputError(
        "only a model's config, or an ONNX file in its own dtype, can be timed end to end, "
        "and one of its convolutions or products must be among the cases");
  }
  return models;
}

}  // namespace opscope
