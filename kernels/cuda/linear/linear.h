#pragma once

#include "kernels/cuda/common/candidate.h"
#include "kernels/transformer_shapes.h"

// y = x·wᵀ. All sum in f32, and round nothing but their results to 16 bits.
namespace opscope::cuda {

/// The tuned ones are for one expert with q4_0 or q8_0 weights, and on sm_75 for f16 alone.
Candidates linears(const Queue& queue, const LinearShape& shape, Dtype dtype,
                   std::int64_t workspace_limit);

// The kernels that it offers, each in the file of its name.

/// Reads the weights as they are stored, whatever their format and however many experts have them.
Candidate plain_linear(const Queue& queue, const LinearShape& shape, Dtype dtype);

/// Whether the tiles use Hopper's products of whole warpgroups, which want another order of terms.
bool suits_warpgroups(const Queue& queue, const LinearShape& shape, Dtype dtype);

// The others read the panels that this makes of weights in blocks.
std::int64_t packed_weight_bytes(const LinearShape& shape);
void pack_weights(const Queue& queue, const LinearShape& shape, bool for_warpgroups, const void* w,
                  void* packed);

/// For up to 16 rows of x.
std::vector<Candidate> linears_in_strips(const Queue& queue, const LinearShape& shape, Dtype dtype);
std::vector<Candidate> linears_in_tiles(const Queue& queue, const LinearShape& shape, Dtype dtype,
                                        std::int64_t workspace_limit);

}  // namespace opscope::cuda
