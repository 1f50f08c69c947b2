#include "kernels/cpu/convolution/patches.h"

#include "kernels/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/patches.cpp"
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

/// The same columns of some neighbouring rows of a block. In each row they are contiguous in the
/// images, or they are padding.
struct Stretch {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t length;
  std::int64_t cell;  ///< The element of the images at which the first row's begin. -1 for padding.
};

/// From the cells of one row of a stretch to those of the next.
constexpr std::int64_t cells_apart(const ConvShape& shape, const PatchSource& source) {
  return shape.axes[2].stride * source.pixel_stride;
}

/// Cuts a block into stretches, a line of output pixels at a time.
template <class Visit>
class PatchWalk {
 public:
  PatchWalk(const ConvShape& shape, const PatchSource& source, const Visit& visit)
      : axes_(shape.axes), source_(source), visit_(visit) {}

  HWY_INLINE void run(const PatchBlock& block) const {
    const auto& [depth, height, width] = axes_;
    const std::int64_t channels = source_.channels;
    const bool taps_adjoin =
        channels == source_.pixel_stride && width.dilation == 1 && width.upscale == 1;
    const Odometer first_tap(block.first_column / channels, depth.taps, height.taps, width.taps);
    const std::int64_t first_channel = block.first_column % channels;
    Odometer pixel(block.first_pixel, depth.out(), height.out(), width.out());
    for (Stretch part{}; part.row < block.pixels; part.row += part.rows) {
      part.rows = std::min(pixel.limits[2] - pixel.at[2], block.pixels - part.row);
      Odometer tap = first_tap;
      std::int64_t channel = first_channel;
      for (part.column = 0; part.column < block.columns; part.column += part.length, channel = 0) {
        const std::int64_t d = depth.source(pixel.at[0], tap.at[0]);
        const std::int64_t h = height.source(pixel.at[1], tap.at[1]);
        const std::int64_t taps = taps_adjoin ? width.taps - tap.at[2] : 1;
        part.length = std::min(taps * channels - channel, block.columns - part.column);
        part.cell = -1;
        if (d >= 0 && h >= 0) {
          const std::int64_t line = (pixel.laps * depth.in + d) * height.in + h;
          cut_line(part, line * width.in * source_.pixel_stride, pixel.at[2], tap.at[2], channel);
        } else {
          visit_(part);
        }
        tap.advance(taps);
      }
      pixel.advance(part.rows);
    }
  }

 private:
  /// For rows that read the line of the images at `line`, from `pixel`, `tap` and `channel` on.
  HWY_INLINE void cut_line(const Stretch& part, std::int64_t line, std::int64_t pixel,
                           std::int64_t tap, std::int64_t channel) const {
    const ConvAxis& width = axes_[2];
    const std::int64_t line_size = width.in * source_.pixel_stride;
    const std::int64_t apart = width.stride * source_.pixel_stride;
    // Where a row's columns begin in the line. That may be before its start or after its end.
    const auto start_of = [&](std::int64_t row) {
      const std::int64_t cell =
          width.upscale > 1 ? width.source(pixel + row, tap)
                            : (pixel + row) * width.stride + tap * width.dilation - width.pad_begin;
      return cell * source_.pixel_stride + channel;
    };
    for (std::int64_t row = 0, rows = 1; row < part.rows; row += rows) {
      const std::int64_t start = start_of(row);
      const std::int64_t begin = std::clamp<std::int64_t>(-start, 0, part.length);
      const std::int64_t end = std::clamp(line_size - start, begin, part.length);
      rows = end - begin == part.length && width.upscale == 1 ? part.rows - row : 1;
      while (rows > 1 && start + (rows - 1) * apart + part.length > line_size) {
        --rows;
      }
      const auto visit = [&](std::int64_t from, std::int64_t to, std::int64_t cell) HWY_ATTR {
        if (from < to) {
          visit_(Stretch{part.row + row, rows, part.column + from, to - from, cell});
        }
      };
      visit(0, begin, -1);
      visit(begin, end, line + start + begin);
      visit(end, part.length, -1);
    }
  }

  std::array<ConvAxis, 3> axes_;
  PatchSource source_;
  Visit visit_;
};

/// What a patch holds for 0.
template <class To>
constexpr To patch_zero = sizeof(To) == 1 ? 128 : 0;

/// Calls `write(d, row, i)` for the widest vectors that cover `count` elements in each of `rows`
/// rows.
template <class To, std::size_t Width = 4 * lanes / sizeof(To), class Write>
HWY_INLINE void for_each_vector(std::int64_t rows, std::int64_t count, const Write& write) {
  if constexpr (Width > 1) {
    if (count < static_cast<std::int64_t>(Width)) {
      for_each_vector<To, Width / 2>(rows, count, write);
      return;
    }
  }
  for_each_block(count, Width, [&](std::int64_t i) HWY_ATTR {
    for (std::int64_t row = 0; row < rows; ++row) {
      write(hn::CappedTag<To, Width>(), row, i);
    }
  });
}

template <class From, class To>
HWY_FLATTEN void gather(const ConvShape& shape, const PatchSource& source, const From* images,
                        const PatchBlock& block, To* out, std::int64_t stride) {
  const std::int64_t apart = cells_apart(shape, source);
  const auto copy = [=](const Stretch& part) HWY_ATTR {
    To* const to = out + part.row * stride + part.column;
    if (part.cell < 0) {
      for_each_vector<To>(part.rows, part.length,
                          [=](auto d, std::int64_t row, std::int64_t i) HWY_ATTR {
                            hn::StoreU(hn::Set(d, patch_zero<To>), d, to + row * stride + i);
                          });
      return;
    }
    const From* const from = images + part.cell;
    for_each_vector<To>(
        part.rows, part.length, [=](auto d, std::int64_t row, std::int64_t i) HWY_ATTR {
          const auto values = hn::LoadU(hn::Rebind<From, decltype(d)>(), from + row * apart + i);
          if constexpr (sizeof(From) < sizeof(To)) {
            hn::StoreU(hn::PromoteTo(d, values), d, to + row * stride + i);
          } else {
            hn::StoreU(hn::Xor(hn::BitCast(d, values), hn::Set(d, patch_zero<To>)), d,
                       to + row * stride + i);
          }
        });
  };
  PatchWalk(shape, source, copy).run(block);
}

}  // namespace

void gather_bytes(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
                  const PatchBlock& block, std::uint8_t* out, std::int64_t stride) {
  gather(shape, source, images, block, out, stride);
}

void gather_s8(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
               const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  gather(shape, source, images, block, out, stride);
}

void gather_s16(const ConvShape& shape, const PatchSource& source, const std::int16_t* images,
                const PatchBlock& block, std::int16_t* out, std::int64_t stride) {
  gather(shape, source, images, block, out, stride);
}

HWY_FLATTEN void scatter(const ConvShape& shape, const PatchSource& source, std::int64_t* images,
                         const PatchBlock& block, const std::int64_t* sums, std::int64_t stride) {
  const std::int64_t apart = cells_apart(shape, source);
  const auto add = [=](const Stretch& part) HWY_ATTR {
    const std::int64_t length = part.length;
    for (std::int64_t row = 0; part.cell >= 0 && row < part.rows; ++row) {
      std::int64_t* const to = images + part.cell + row * apart;
      const std::int64_t* const from = sums + (part.row + row) * stride + part.column;
#pragma omp simd
      for (std::int64_t i = 0; i < length; ++i) {
        to[i] += from[i];
      }
    }
  };
  PatchWalk(shape, source, add).run(block);
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(gather_bytes);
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

void gather_patches(const ConvShape& shape, const PatchSource& source, const std::int8_t* images,
                    const PatchBlock& block, std::uint8_t* out, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(gather_bytes)(shape, source, images, block, out, stride);
}

std::int64_t last_cell_read(const ConvShape& shape, std::int64_t pixel) {
  std::int64_t cell = 0;
  std::int64_t scale = 1;
  for (const ConvAxis& axis : {shape.axes[2], shape.axes[1], shape.axes[0]}) {
    const std::int64_t count = axis.out();
    const std::int64_t last = pixel % count * axis.stride + axis.span() - 1 - axis.pad_begin;
    cell += scale * std::clamp<std::int64_t>(last / axis.upscale, 0, axis.in - 1);
    scale *= axis.in;
    pixel /= count;
  }
  return pixel * scale + cell;
}

void scatter_patches(const ConvShape& shape, const PatchSource& source, std::int64_t* images,
                     const PatchBlock& block, const std::int64_t* sums, std::int64_t stride) {
  HWY_DYNAMIC_DISPATCH(scatter)(shape, source, images, block, sums, stride);
}

}  // namespace opscope::cpu
#endif
