#pragma once

#include <cstdint>

#include "kernels/rowwise_format.h"

namespace opscope::cpu {

/// `coded` gets rows × row_bytes(). The bytes do not depend on the threads or the instruction set.
void rowwise_encode(const RowwiseShape& shape, const float* values, RoundingSeed seed,
                    std::uint8_t* coded);

/// Takes the bit width and the length from `shape`, never from a header, so no header can lead it
/// out of bounds. Returns false if any row's header disagrees with them.
bool rowwise_decode(const RowwiseShape& shape, const std::uint8_t* coded, float* values);

}  // namespace opscope::cpu
