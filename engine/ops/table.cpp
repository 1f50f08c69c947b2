#include "engine/ops/table.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/matmul/matmul.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/channel_functions.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/rope.h"
#include "engine/ops/transformer/row_functions.h"
#include "engine/ops/weight_types.h"

namespace opscope {

std::span<const Operator* const> all_operators() {
  static const std::vector<const Operator*> table = [] {
    std::vector<const Operator*> operators{
        &conv_fwd(),
        &conv_bwd_data(),
        &conv_bwd_weights(),
        &conv_bias_relu(),
        &matmul(),
        &matmul_bwd_data(),
        &matmul_bwd_weights(),
        &quantize_int8(),
        &max_pool(),
        &avg_pool(),
        &adaptive_avg_pool(),
        &rowwise_encode(),
        &rowwise_decode(),
        &sub_scale_sum(),
        &attention(),
        &linear(),
        &grouped_linear(),
        &rope(),
    };
    std::ranges::copy(row_function_operators(), std::back_inserter(operators));
    std::ranges::copy(channel_function_operators(), std::back_inserter(operators));
    operators.insert(operators.end(),
                     {&attention_bwd(), &linear_bwd_data(), &linear_bwd_weights()});
    std::ranges::copy(row_gradient_operators(), std::back_inserter(operators));
    std::ranges::copy(added_operators(), std::back_inserter(operators));
    return operators;
  }();
  return table;
}

const Operator& find_operator(std::string_view name) {
  return *find_named(all_operators(), name, "op", &Operator::name);
}

std::vector<const Operator*> operators_with(const Operators& defined) {
  auto all = mapped<const Operator*>(defined, [](const auto& op) { return op.get(); });
  std::ranges::copy(all_operators(), std::back_inserter(all));
  return all;
}

const Operator& find_operator_among(const Operators& defined, std::string_view name) {
  return defined.empty() ? find_operator(name)
                         : *find_named(operators_with(defined), name, "op", &Operator::name);
}

const Operator& unnamed_operator(const Fields& fields, const Operators& defined) {
  const auto fields_taken = [&](const Operator* op) {
    const Shape shape = example_problem(*op).full_shape();
    return std::ranges::count_if(
        fields, [&](const auto& field) { return shape.find(field.first).has_value(); });
  };
  std::vector<const Operator*> ops = operators_with(defined);
  ops.resize(defined.size());
  ops.insert(ops.end(), {&conv_fwd(), &matmul(), &linear(), &attention()});
  return *std::ranges::max(ops, {}, fields_taken);
}

Problem make_problem(const Operator& op, Fields fields, Dtype input, Layout layout) {
  const WeightType* const weights =
      op.has_weight_type ? find_weight_type(take(fields, "weights").value_or("float")) : nullptr;
  if (op.is_defined() && take(fields, "definition").value_or(op.definition) != op.definition) {
    throw InputError(
        fmt::format("it is of another definition of {} than this one, {}", op.name, op.definition));
  }
  Problem problem{
      &op, op.make_shape(std::move(fields), input), {input}, layout, op.weak_from_this().lock()};
  if (weights != nullptr && weights->name != name_of(input)) {
    problem.types.weights = weights;
    op.require_weights(problem);
  }
  return problem;
}

Problem with_fields(const Problem& problem, Fields changes, Dtype input) {
  changes.merge(parse_key_fields(problem.full_shape().key()));
  std::erase_if(changes, [](const auto& field) { return field.second.empty(); });
  Problem changed = make_problem(*problem.op, std::move(changes), input, problem.layout);
  changed.types.output = input == problem.types.input ? problem.types.output : std::nullopt;
  return changed;
}

Problem example_problem(const Operator& op, std::optional<Dtype> input) {
  return make_problem(op, parse_key_fields(op.example), input.value_or(op.dtypes.front()));
}

Dtype usual_plug_in_dtype(const Operator& op) {
  return contains(op.dtypes, Dtype::f32) ? Dtype::f32 : op.dtypes.front();
}

Case parse_key(std::string_view key, const Operator* stand_in) {
  // The algorithm comes last, and in a stored key its name may hold anything.
  constexpr std::string_view algorithm = ",algorithm=";
  const std::size_t end = key.find(algorithm);
  Fields fields = parse_key_fields(key.substr(0, end));
  if (end != std::string_view::npos) {
    fields["algorithm"] = key.substr(end + algorithm.size());
  }
  const std::string op = take(fields, "op").value_or("");
  const Operator& found = stand_in != nullptr ? *stand_in : find_operator(op);
  const Dtype input = parse_dtype(take(fields, "dtype").value_or(""));
  const Layout layout = parse_layout(take(fields, "layout").value_or(""));
  const std::optional<std::string> output = take(fields, "out_dtype");
  Case parsed{.impl = take(fields, "impl").value_or(""), .variant = Variant::take_from(fields)};
  parsed.problem = make_problem(found, std::move(fields), input, layout);
  parsed.problem.types.output = output ? std::optional(parse_dtype(*output)) : std::nullopt;
  if (output && stand_in == nullptr && !parsed.problem.set_out_dtype(*output)) {
    throw InputError(fmt::format("{} has no out_dtype {}", op, in_quotes(*output)));
  }
  parsed.name = parsed.problem.label();
  return parsed;
}

Case parse_key_among(const Operators& defined, std::string_view key) {
  const auto found = std::ranges::find(defined, key.substr(0, key.find(':')), &Operator::name);
  return parse_key(key, found == defined.end() ? nullptr : found->get());
}

std::vector<Case> with_defined_operators(std::vector<Case> cases, const Operators& defined) {
  for (Case& one : cases) {
    if (one.problem.op->is_absent && one.problem.op->is_defined()) {
      one.problem = parse_key_among(defined, one.key()).problem;
    }
  }
  return cases;
}

}  // namespace opscope
