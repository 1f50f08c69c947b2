#include "engine/problem/operator.h"

#include "engine/base/names.h"
#include "engine/problem/conv.h"
#include "engine/problem/matmul.h"
#include "engine/problem/pool.h"
#include "engine/problem/quantize.h"
#include "engine/problem/rowwise.h"

namespace opscope {

Tensors Operator::make_inputs(const Problem& problem, const DataSource& source) const {
  Tensors tensors;
  for (const TensorSpec& spec : inputs(problem)) {
    tensors.push_back(source.draw(spec, tensors.size()));
  }
  return tensors;
}

std::span<const Operator* const> all_operators() {
  static const std::vector<const Operator*> table{
      &conv_fwd(),       &conv_bwd_data(),   &conv_bwd_weights(),   &conv_bias_relu(),
      &matmul(),         &matmul_bwd_data(), &matmul_bwd_weights(), &quantize_int8(),
      &max_pool(),       &avg_pool(),        &adaptive_avg_pool(),  &rowwise_encode(),
      &rowwise_decode(), &sub_scale_sum(),
  };
  return table;
}

const Operator& find_operator(std::string_view name) {
  return *find_named(all_operators(), name, "op", &Operator::name);
}

}  // namespace opscope
