#include "kernels/cpu/patches.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/patches.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// Counts through depth × height × width without dividing.
struct Odometer {
  Odometer(std::int64_t index, std::int64_t depth, std::int64_t height, std::int64_t width)
      : limits{depth, height, width},
        at{index / width / height % depth, index / width % height, index % width},
        laps(index / width / height / depth) {}

  /// `steps` must not pass the end of the row.
  void advance(std::int64_t steps) {
    at[2] += steps;
    if (at[2] == limits[2]) {
      at[2] = 0;
      if (++at[1] == limits[1]) {
        at[1] = 0;
        if (++at[0] == limits[0]) {
          at[0] = 0;
          ++laps;
        }
      }
    }
  }

  std::array<std::int64_t, 3> limits;
  std::array<std::int64_t, 3> at;
  std::int64_t laps;
};

/// Calls `visit(row, column, cell, length)` for each stretch of the block that is contiguous in the
/// images, from their element `cell`, or that is padding, for which `cell` is -1.
template <class Visit>
HWY_INLINE void for_each_stretch(const ConvShape& shape, const PatchSource& source,
                                 const PatchBlock& block, const Visit& visit) {
  const ConvAxis depth = shape.axes[0];
  const ConvAxis height = shape.axes[1];
  const ConvAxis width = shape.axes[2];
  const std::int64_t channels = source.channels;
  const std::int64_t pixel_stride = source.pixel_stride;
  const bool taps_adjoin = channels == pixel_stride && width.dilation == 1 && width.upscale == 1;
  const Odometer first_tap(block.first_column / channels, depth.taps, height.taps, width.taps);
  const std::int64_t first_channel = block.first_column % channels;
  Odometer pixel(block.first_pixel, depth.out(), height.out(), width.out());
  for (std::int64_t row = 0; row < block.pixels; ++row, pixel.advance(1)) {
    Odometer tap = first_tap;
    for (std::int64_t column = 0, channel = first_channel; column < block.columns; channel = 0) {
      const std::int64_t d = depth.source(pixel.at[0], tap.at[0]);
      const std::int64_t h = height.source(pixel.at[1], tap.at[1]);
      const std::int64_t w = width.source(pixel.at[2], tap.at[2]);
      const bool inside = d >= 0 && h >= 0 && w >= 0;
      const std::int64_t taps =
          inside && taps_adjoin ? std::min(width.taps - tap.at[2], width.in - w) : 1;
      const std::int64_t length = std::min(taps * channels - channel, block.columns - column);
      const std::int64_t position = ((pixel.laps * depth.in + d) * height.in + h) * width.in + w;
      visit(row, column, inside ? position * pixel_stride + channel : -1, length);
      column += length;
      tap.advance(taps);
    }
  }
}

/// With the widest vectors that fit; the last one overlaps the one before.
template <class T, std::size_t Width = 2 * lanes>
HWY_INLINE void copy_widened(const T* from, std::int64_t count, std::int16_t* to) {
  if constexpr (Width > 1) {
    if (count < static_cast<std::int64_t>(Width)) {
      copy_widened<T, Width / 2>(from, count, to);
      return;
    }
  }
  const hn::CappedTag<std::int16_t, Width> d;
  for_each_block(count, Width, [&](std::int64_t i) HWY_ATTR {
    const auto values = hn::LoadU(hn::Rebind<T, decltype(d)>(), from + i);
    if constexpr (sizeof(T) == 1) {
      hn::StoreU(hn::PromoteTo(d, values), d, to + i);
    } else {
      hn::StoreU(values, d, to + i);
    }
  });
}

template <class T>
HWY_INLINE void gather(const ConvShape& shape, const PatchSource& source, const T* images,
                       const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  for_each_stretch(
      shape, source, block,
      [=](std::int64_t row, std::int64_t column, std::int64_t cell, std::int64_t length) HWY_ATTR {
        if (cell < 0) {
          std::fill_n(out + row * stride + column, length, 0);
        } else {
          copy_widened(images + cell, length, out + row * stride + column);
        }
      });
}

}  // namespace

void gather_s8(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
               const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  gather(shape, source, images, block, out, stride);
}

void gather_s16(const ConvShape& shape, const PatchSource& source, const std::int16_t* images,
                const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  gather(shape, source, images, block, out, stride);
}

void scatter(const ConvShape& shape, const PatchSource& source, std::int64_t* images,
             const PatchBlock& block, const std::int64_t* sums, std::int64_t stride) {
  for_each_stretch(
      shape, source, block,
      [=](std::int64_t row, std::int64_t column, std::int64_t cell, std::int64_t length) HWY_ATTR {
        for (std::int64_t i = 0; cell >= 0 && i < length; ++i) {
          images[cell + i] += sums[row * stride + column + i];
        }
      });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(gather_s8);
HWY_EXPORT(gather_s16);
HWY_EXPORT(scatter);

void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
                    const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(gather_s8)(shape, source, images, block, out, stride);
}

void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int16_t* images,
                    const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(gather_s16)(shape, source, images, block, out, stride);
}

void scatter_patches(const ConvShape& shape, const PatchSource& source, std::int64_t* images,
                     const PatchBlock& block, const std::int64_t* sums, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(scatter)(shape, source, images, block, sums, stride);
}

}  // namespace opscope::cpu
#endif
