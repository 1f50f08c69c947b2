#pragma once

// The matrix that a convolution multiplies has a row for each output pixel, and a column for each
// tap and channel: the pixel's patch of the input. It is never built whole. These walk blocks of
// it.

#include <cstdint>

#include "kernels/conv_shape.h"

namespace opscope::cpu {

struct PatchBlock {
  std::int64_t first_pixel;  ///< Counted through the whole batch.
  std::int64_t pixels;
  std::int64_t first_column;
  std::int64_t columns;
};

/// Channels-last images of which a run of channels takes part.
struct PatchSource {
  std::int64_t channels;      ///< In that run.
  std::int64_t pixel_stride;  ///< Elements from one pixel to the next.
};

/// Copies a block to `out`, whose rows are `stride` apart. Padding becomes zero.
void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
                    const PatchBlock& block, std::int16_t* out, std::int64_t stride);
void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int16_t* images,
                    const PatchBlock& block, std::int16_t* out, std::int64_t stride);
/// This one adds 128 to each element, and to the padding.
void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
                    const PatchBlock& block, std::uint8_t* out, std::int64_t stride);

/// The reverse: adds a block to the cells that it would have been copied from.
void scatter_patches(const ConvShape& shape, const PatchSource& source, std::int64_t* images,
                     const PatchBlock& block, const std::int64_t* sums, std::int64_t stride);

/// The furthest pixel of the images that an output pixel reads, or would but for the padding. Both
/// are counted through the whole batch.
std::int64_t last_cell_read(const ConvShape& shape, std::int64_t pixel);

}  // namespace opscope::cpu
