#include "engine/catalog/quick_version.h"

#include <fmt/format.h>

#include "engine/catalog/layer_points.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

std::int64_t batch_of(const Layer& layer, const Operator& op) {
  if (!layer.origin.batch.field.empty()) {
    return layer.origin.batch.size;
  }
  const auto field = layer.fields.find(op.batch_field);
  return field == layer.fields.end() || op.batch_multiplies
             ? 1
             : parse_integer(field->second, field->first, 1, max_dimension);
}

void shrink_batch(Layer& layer, const Operator& op) {
  const std::int64_t batch = batch_of(layer, op);
  if (batch <= quick_batch) {
    return;
  }
  const Sweep smaller{"batch", {std::to_string(quick_batch)}};
  for_each_point(Layer(layer), op, std::array{&smaller}, [&](const LayerPoint& point) {
    layer.fields = point.fields;
    layer.origin.batch = point.batch;
    return false;
  });
  if (const std::string old = fmt::format(" n{}", batch); layer.name.ends_with(old)) {
    layer.name.replace(layer.name.size() - old.size(), old.size(), " n" + smaller.values[0]);
  }
}

}  // namespace

Preset with_small_batches(Preset preset) {
  const auto is_fixed = [](const Layer& layer) {
    return layer.origin.batch.field == BatchRule::unknown;
  };
  // A sum over layers at two batches would mean nothing.
  if (std::ranges::none_of(preset.layers, is_fixed)) {
    for (Layer& layer : preset.layers) {
      shrink_batch(layer, preset.usual_op(layer));
    }
  }
  return preset;
}

}  // namespace opscope
