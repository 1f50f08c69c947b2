#include <iterator>

#include "kernels/cuda/linear/linear.h"

namespace opscope::cuda {

Candidates linears(const Queue& queue, const LinearShape& shape, Dtype dtype,
                   std::int64_t workspace_limit) {
  // Strips and tiles count the elements of 128 rows in an `int`.
  constexpr std::int64_t most_terms = 1 << 23;
  Candidates found{.plain = plain_linear(queue, shape, dtype)};
  const bool has_panels =
      shape.weights == WeightFormat::q4_0 || shape.weights == WeightFormat::q8_0;
  if (!has_panels || shape.experts > 1 || shape.k > most_terms ||
      (queue.capability < 80 && dtype != Dtype::f16)) {
    return found;
  }
  found.tuned = linears_in_strips(queue, shape, dtype);
  std::ranges::move(linears_in_tiles(queue, shape, dtype, workspace_limit),
                    std::back_inserter(found.tuned));
  found.packed_bytes = packed_weight_bytes(shape);
  found.pack = [=](const Operands& on) {
    pack_weights(queue, shape, suits_warpgroups(queue, shape, dtype), on.inputs[1], on.packed);
  };
  return found;
}

}  // namespace opscope::cuda
