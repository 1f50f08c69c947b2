#pragma once

#include "engine/model/operator.h"
#include "kernels/pool_shape.h"

namespace opscope {

const Operator& max_pool();
const Operator& avg_pool();
const Operator& adaptive_avg_pool();

PoolShape as_pool(const Problem& problem);

}  // namespace opscope
