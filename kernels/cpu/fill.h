#pragma once

#include <cstdint>

#include "kernels/distribution.h"
#include "kernels/dtype.h"

namespace opscope::cpu {

/// Writes `count` elements. Element i depends on `seed` and i alone, whatever the thread count.
///
/// Integer types take `constant` and `integers` as they are, clamped. Their limit is 127 for 8 bits
/// and 32767 for more: `positive` becomes uniform in [0, limit), and the others are quantized
/// symmetrically by the largest magnitude drawn, as MXNet does (u8 then adds 128).
/// Returns what a value of 1 stands for: the quantization step, or else 1.
float fill(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
           std::int64_t count);

}  // namespace opscope::cpu
