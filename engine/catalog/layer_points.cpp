#include "engine/catalog/layer_points.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "engine/ops/transformer/linear.h"

namespace opscope {
namespace {

void set_batch(const Operator& op, const std::string& value, LayerPoint& point) {
  const std::int64_t batch = parse_integer(value, "the batch", 1, max_dimension);
  auto& [field, size] = point.batch;
  if (field.empty() && op.batch_multiplies) {
    field = op.batch_field;
  }
  if (field.empty()) {
    point.fields[std::string(op.batch_field)] = value;
  } else if (field == BatchRule::unknown && batch != size) {
    throw InputError(size == 0 ? "a trace's shapes are known only at the batch that it ran with"
                               : fmt::format("its shape is known only at batch {}", size));
  } else if (field != BatchRule::unknown && field != BatchRule::none) {
    const std::int64_t now =
        parse_integer(take(point.fields, field).value_or("1"), field, 1, max_dimension);
    point.fields[field] = std::to_string(now * batch / size);
  }
  point.batch.size = batch;
}

/// A network's other layers, and a linear whose sizes do not allow the format, stay as they are.
void set_networks_weights(const Operator& op, const std::string& weights, Fields& fields) {
  fields.erase("weights");
  if ((&op == &grouped_linear() || op.family == linear().family) &&
      allows_weights(as_linear(make_problem(op, shape_fields(fields), Dtype::f32)), weights)) {
    fields["weights"] = weights;
  }
}

void apply(const Sweep& sweep, const std::string& value, const Layer& layer, const Operator& op,
           LayerPoint& point) {
  const bool is_batch = sweep.axis == "batch";
  if (is_batch) {
    set_batch(op, value, point);
  } else if (sweep.axis == "weights" && layer.origin.network) {
    set_networks_weights(op, value, point.fields);
  } else {
    for (const std::string& field : split(sweep.axis, '+')) {
      point.fields[field] = value;
    }
  }
  if (sweep.values.size() == 1) {
    return;
  }
  const std::string said = is_batch ? " n" + value : fmt::format(" {}={}", sweep.axis, value);
  point.place += said;
  // A layer without a name is described by its sizes, the batch among them.
  const bool is_described = layer.name.empty() && (is_batch || sweep.axis == "weights");
  point.suffix += is_pin(sweep.axis) || is_described ? "" : said;
  if (sweep.axis != "fill" && sweep.axis != "weights") {
    point.swept.emplace_back(sweep.axis, std::stoll(value));
  }
}

}  // namespace

bool is_pin(const std::string& axis) {
  return axis == "threads" || axis == "fill";
}

std::vector<const Sweep*> sweeps_for(const Layer& layer, const Operator& op,
                                     std::span<const Sweep> sweeps) {
  std::vector<const Sweep*> own;
  for (const Sweep& sweep : sweeps) {
    const auto has_field = [&](const std::string& field) {
      return layer.fields.contains(field) ||
             (field == "weights" && layer.origin.network != nullptr) ||
             example_problem(op).full_shape().find(field);
    };
    if (sweep.axis == "batch"
            ? !op.batch_field.empty()
            : is_pin(sweep.axis) || std::ranges::all_of(split(sweep.axis, '+'), has_field)) {
      own.push_back(&sweep);
    }
  }
  return own;
}

void for_each_point(const Layer& layer, const Operator& op, std::span<const Sweep* const> sweeps,
                    const std::function<bool(const LayerPoint&)>& visit) {
  std::vector<std::size_t> at(sweeps.size());
  for (bool more = true; more;) {
    LayerPoint point{
        .fields = layer.fields, .batch = layer.origin.batch, .swept = layer.origin.swept};
    const auto where = [&] { return std::string(trim(layer.name + point.place)); };
    more = in_context(where, [&] {
      for (std::size_t i = 0; i < sweeps.size(); ++i) {
        apply(*sweeps[i], sweeps[i]->values[at[i]], layer, op, point);
      }
      return visit(point);
    });
    std::size_t wheel = sweeps.size();
    while (wheel > 0 && at[wheel - 1] + 1 == sweeps[wheel - 1]->values.size()) {
      at[--wheel] = 0;
    }
    more = more && wheel > 0;
    if (more) {
      ++at[wheel - 1];
    }
  }
}

}  // namespace opscope
