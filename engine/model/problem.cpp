#include "engine/model/problem.h"

#include <fmt/format.h>

#include <array>

#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 3> layouts{"native", "nchw", "nhwc"};

}  // namespace

std::string_view name_of(Layout layout) {
  return layouts.at(static_cast<std::size_t>(layout));
}

Layout parse_layout(std::string_view name) {
  return parse_enum<Layout>(layouts, name, "layout");
}

std::vector<std::string> layout_names() {
  return names_of(layouts);
}

Shape Problem::full_shape() const {
  Shape full = shape;
  if (const WeightType* const type = types.weights; op->has_weight_type) {
    full.fields.push_back(type ? ShapeField{"weights", type->number, true, std::string(type->name)}
                               : ShapeField{"weights", 0, false, "float"});
  }
  if (op->is_defined()) {
    full.fields.push_back({"definition", 0, true, op->definition});
  }
  return full;
}

std::string Problem::key() const {
  return fmt::format(
      "{}:{},dtype={}{},layout={}", op->name, full_shape().key(), name_of(types.input),
      types.output ? fmt::format(",out_dtype={}", name_of(*types.output)) : "", name_of(layout));
}

std::string Problem::label() const {
  return op->describe(shape) + (types.weights ? fmt::format(" {}", types.weights->name) : "");
}

std::string Problem::dtype_label() const {
  return std::string(name_of(types.input)) +
         (types.output ? fmt::format("→{}", name_of(*types.output)) : "");
}

bool Problem::set_out_dtype(std::string_view name) {
  const Dtype wanted = parse_dtype(name);
  types.output =
      contains(op->other_outputs(types.input), wanted) ? std::optional(wanted) : std::nullopt;
  return out_dtype() == wanted;
}

Dtype Problem::out_dtype() const {
  return has_cost() ? first_output().dtype : types.output.value_or(types.input);
}

std::vector<TensorSpec> Problem::inputs() const {
  return op->inputs(*this);
}

std::vector<TensorSpec> Problem::outputs() const {
  return op->outputs(*this);
}

double Problem::flops() const {
  return op->flops(*this);
}

std::int64_t Problem::touched_bytes() const {
  return bytes() - op->unread_bytes(*this);
}

bool Problem::is_memory_bound() const {
  constexpr double most_flops_a_byte = 8;
  return op->is_light || flops() < most_flops_a_byte * static_cast<double>(bytes());
}

std::int64_t Problem::output_bytes() const {
  std::int64_t total = 0;
  for (const TensorSpec& output : outputs()) {
    total += output.shown_bytes();
  }
  return total;
}

std::int64_t Problem::bytes() const {
  std::int64_t total = output_bytes();
  for (const TensorSpec& input : inputs()) {
    total += input.role == TensorRole::scalar ? 0 : input.shown_bytes();
  }
  return total;
}

Variant Variant::take_from(Fields& fields) {
  const std::optional<std::string> threads = take(fields, "threads");
  return {threads ? static_cast<int>(parse_integer(*threads, "threads", 1, max_threads)) : 0,
          to_lower(take(fields, "fill").value_or("")), take(fields, "algorithm").value_or(""),
          to_lower(take(fields, "cache").value_or(""))};
}

std::string Variant::key() const {
  return (threads > 0 ? fmt::format(",threads={}", threads) : "") +
         (fill.empty() ? "" : ",fill=" + fill) + (cache.empty() ? "" : ",cache=" + cache) +
         (algorithm.empty() ? "" : ",algorithm=" + algorithm);
}

std::string Variant::label() const {
  return join(split((threads > 0 ? counted(threads, "thread") : "") + ' ' + fill + ' ' + cache +
                        ' ' + algorithm,
                    ' '),
              " ");
}

std::string Case::key() const {
  return problem.key() + ",impl=" + impl + variant.key();
}

std::optional<std::int64_t> Case::batch() const {
  if (origin.network && origin.network->phase) {
    return origin.network->phase->batch;
  }
  if (!origin.batch.field.empty()) {
    return origin.batch.size > 0 ? std::optional(origin.batch.size) : std::nullopt;
  }
  // Without a rule, a network's product may count heads in its field, or tokens.
  const bool is_mixed = problem.op->batch_multiplies || (origin.network && !problem.op->has_layout);
  return is_mixed ? std::nullopt : problem.shape.find(problem.op->batch_field);
}

std::string Case::place() const {
  return join({preset, name, origin.network ? origin.network->name : ""});
}

Fields parse_key_fields(std::string_view key) {
  Fields fields;
  if (const std::size_t colon = key.find(':'); colon < key.find('=')) {
    fields["op"] = trim(key.substr(0, colon));
    key.remove_prefix(colon + 1);
  }
  constexpr std::string_view algorithm = ",algorithm=";
  if (const std::size_t start = key.find(algorithm); start != std::string_view::npos) {
    const std::string_view name = key.substr(start + algorithm.size());
    if (name.find('=') < name.find(',')) {
      fields["algorithm"] = trim(name);
      key = key.substr(0, start);
    }
  }
  std::string last;
  for (const std::string_view piece : split(key, ',')) {
    const std::size_t equals = piece.find('=');
    if (equals == std::string_view::npos && !last.empty() &&
        std::isdigit(static_cast<unsigned char>(piece.front())) != 0) {
      fields[last].append(",").append(piece);  // A list of values.
      continue;
    }
    if (equals == std::string_view::npos) {
      throw InputError("expected name=value, not " + in_quotes(piece));
    }
    const std::string& name = last = to_lower(trim(piece.substr(0, equals)));
    if (!fields.emplace(name, trim(piece.substr(equals + 1))).second) {
      throw InputError(in_quotes(name) + " is given twice");
    }
  }
  return fields;
}

void require_present(std::span<const Case> cases) {
  for (const Case& one : cases) {
    if (one.problem.op->is_absent && !one.problem.op->is_defined()) {
      throw InputError("this opscope cannot measure " + in_quotes(one.key()) +
                       ": it lacks that op, or one of its fields");
    }
  }
}

}  // namespace opscope
