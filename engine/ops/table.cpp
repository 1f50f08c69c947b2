#include "engine/ops/table.h"

#include "engine/base/names.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/matmul/matmul.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/quantize/quantize.h"
#include "engine/ops/rowwise/rowwise.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/transformer/rope.h"
#include "engine/ops/transformer/row_functions.h"

namespace opscope {

std::span<const Operator* const> all_operators() {
  static const std::vector<const Operator*> table = [] {
    std::vector<const Operator*> operators{
        &conv_fwd(),       &conv_bwd_data(),   &conv_bwd_weights(),   &conv_bias_relu(),
        &matmul(),         &matmul_bwd_data(), &matmul_bwd_weights(), &quantize_int8(),
        &max_pool(),       &avg_pool(),        &adaptive_avg_pool(),  &rowwise_encode(),
        &rowwise_decode(), &sub_scale_sum(),   &attention(),          &linear(),
        &rope(),
    };
    std::ranges::copy(row_function_operators(), std::back_inserter(operators));
    std::ranges::copy(added_operators(), std::back_inserter(operators));
    return operators;
  }();
  return table;
}

const Operator& find_operator(std::string_view name) {
  return *find_named(all_operators(), name, "op", &Operator::name);
}

Shape example_shape(const Operator& op, Dtype dtype) {
  return op.make_shape(parse_key_fields(op.example()), dtype);
}

Dtype usual_plug_in_dtype(const Operator& op) {
  return contains(op.dtypes(), Dtype::f32) ? Dtype::f32 : op.dtypes().front();
}

Case parse_key(std::string_view key) {
  // The algorithm comes last, and in a stored key its name may hold anything.
  constexpr std::string_view algorithm = ",algorithm=";
  const std::size_t end = key.find(algorithm);
  Fields fields = parse_key_fields(key.substr(0, end));
  if (end != std::string_view::npos) {
    fields["algorithm"] = key.substr(end + algorithm.size());
  }
  Case parsed;
  parsed.problem.op = &find_operator(take(fields, "op").value_or(""));
  parsed.problem.dtype = parse_dtype(take(fields, "dtype").value_or(""));
  parsed.problem.layout = parse_layout(take(fields, "layout").value_or(""));
  parsed.impl = take(fields, "impl").value_or("");
  parsed.variant = Variant::take_from(fields);
  parsed.problem.requantized = take(fields, "out_dtype").has_value();
  parsed.problem.shape = parsed.problem.op->make_shape(std::move(fields), parsed.problem.dtype);
  parsed.name = parsed.problem.op->describe(parsed.problem.shape);
  return parsed;
}

}  // namespace opscope
