#include "engine/problem/operator.h"

#include "engine/base/names.h"
#include "engine/problem/conv.h"

namespace opscope {

std::span<const Operator* const> all_operators() {
  static const std::vector<const Operator*> table{
      &conv_fwd(),
      &conv_bwd_data(),
      &conv_bwd_weights(),
      &conv_bias_relu(),
  };
  return table;
}

const Operator& find_operator(std::string_view name) {
  return *find_named(all_operators(), name, "op", &Operator::name);
}

}  // namespace opscope
