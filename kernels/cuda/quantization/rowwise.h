#pragma once

#include "kernels/cuda/common/candidate.h"

namespace opscope::cuda {

/// They give the same bytes as the CPU does, for a seed too.
std::vector<Candidate> rowwise_encoders(const Queue& queue, const RowwiseShape& shape);

/// They trust the bit widths and tails in the headers to be those of `shape`.
std::vector<Candidate> rowwise_decoders(const Queue& queue, const RowwiseShape& shape);

}  // namespace opscope::cuda
