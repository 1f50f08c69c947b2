#pragma once

#include "engine/model/problem.h"

namespace opscope {

/// c = a·b, for `batch` pairs of m×k and k×n matrices.
const Operator& matmul();
/// The gradients of Σ c·dc: da = dc·bᵀ, and db = aᵀ·dc.
const Operator& matmul_bwd_data();
const Operator& matmul_bwd_weights();

/// A problem of the matmul family as a library sees it: the first input times the second. All are
/// row-major, and a transposed operand is stored the other way round.
struct MatrixProduct {
  std::int64_t batch = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t terms = 1;
  bool first_is_transposed = false;
  bool second_is_transposed = false;
  /// Whether the second is a layer's weights, which a library may keep in a form of its own.
  bool second_is_weights = false;
};

MatrixProduct as_product(const Problem& problem);

}  // namespace opscope
