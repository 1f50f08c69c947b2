#pragma once

#include "kernels/cuda/common/candidate.h"

namespace opscope::cuda {

/// MXNet's symmetric quantization. Without a given range, a first pass finds it.
Candidate quantize_int8(const Queue& queue, std::int64_t count);

/// Three separate passes: dx = x1 − x2; dx ·= 0.023; x2 += dx. The output is x2.
Candidate sub_scale_sum(const Queue& queue, std::int64_t count);

/// They give the same bytes as the CPU does, for a seed too.
std::vector<Candidate> rowwise_encoders(const Queue& queue, const RowwiseShape& shape);

/// They trust the bit widths and tails in the headers to be those of `shape`.
std::vector<Candidate> rowwise_decoders(const Queue& queue, const RowwiseShape& shape);

}  // namespace opscope::cuda
