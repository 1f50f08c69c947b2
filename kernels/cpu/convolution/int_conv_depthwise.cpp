// A depthwise s8 convolution has its channels across the lanes. Each lane holds one widened input,
// and one weight in its low half, so the dot-product step multiplies just those two.

#include "kernels/cpu/convolution/int_conv.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/int_conv_depthwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// Of the filter, along its depth and its height together.
constexpr std::int64_t most_filter_rows = 64;

namespace {

/// One line of output pixels.
class Line {
 public:
  Line(const ConvShape& shape, const std::int8_t* x, const std::int32_t* weights,
       std::int64_t number)
      : width_(shape.axes[2]), channels_(shape.c) {
    const ConvAxis& depth = shape.axes[0];
    const ConvAxis& height = shape.axes[1];
    const std::int64_t out_h = number % height.out();
    const std::int64_t out_d = number / height.out() % depth.out();
    const std::int64_t image = number / height.out() / depth.out();
    for (std::int64_t t = 0; t < depth.taps; ++t) {
      for (std::int64_t r = 0; r < height.taps; ++r, weights += width_.taps * channels_) {
        const std::int64_t d = depth.source(out_d, t);
        const std::int64_t h = height.source(out_h, r);
        if (d >= 0 && h >= 0) {
          const std::int64_t line = (image * depth.in + d) * height.in + h;
          rows_[count_++] = {x + line * width_.in * channels_, weights};
        }
      }
    }
  }

  template <DotStep Step>
  void sum(std::int32_t* y) const {
    const std::int64_t pixels = width_.out();
    for (std::int64_t pixel = 0; pixel < pixels;) {
      const std::int64_t start = pixel * width_.stride - width_.pad_begin;
      const auto are_inside = [&](std::int64_t count) {
        return start >= 0 && start + (count - 1) * width_.stride + width_.span() <= width_.in;
      };
      if (are_inside(6)) {
        pixel += sum_pixels<Step, 6>(start, 0, width_.taps, y + pixel * channels_);
      } else if (are_inside(2)) {
        pixel += sum_pixels<Step, 2>(start, 0, width_.taps, y + pixel * channels_);
      } else {
        const auto taps_before = [&](std::int64_t cell) {
          return std::clamp<std::int64_t>(divide_up(cell - start, width_.dilation), 0, width_.taps);
        };
        pixel += sum_pixels<Step, 1>(start, taps_before(0), taps_before(width_.in),
                                     y + pixel * channels_);
      }
    }
  }

 private:
  /// A row of the filter that lies inside the image, and the line of the input under it.
  struct Row {
    const std::int8_t* x;
    const std::int32_t* weights;
  };

  /// Of neighbouring pixels, the first of which has tap 0 on the cell `start`. Returns how many.
  template <DotStep Step, std::int64_t Pixels>
  HWY_INLINE std::int64_t sum_pixels(std::int64_t start, std::int64_t first_tap,
                                     std::int64_t end_tap, std::int32_t* y) const {
    const IntTag d;
    const std::int64_t channels = channels_;
    const std::int64_t pixel_step = width_.stride * channels;
    const std::int64_t tap_step = width_.dilation * channels;
    const Row* const end = rows_.data() + count_;
    for (std::int64_t next = 0; next < channels; next += lanes) {
      const std::int64_t c = std::min(next, channels - lanes);
      std::array<Ints, Pixels> sums;
#pragma GCC unroll 6
      for (std::int64_t i = 0; i < Pixels; ++i) {
        sums[i] = hn::Zero(d);
        prefetch_near(y + (Pixels + i) * channels + c, 0);
      }
      for (const Row* row = rows_.data(); row != end; ++row) {
        for (std::int64_t tap = first_tap; tap < end_tap; ++tap) {
          const Ints weights = hn::LoadU(d, row->weights + tap * channels + c);
          const std::int8_t* const x = row->x + (start * channels + tap * tap_step + c);
#pragma GCC unroll 6
          for (std::int64_t i = 0; i < Pixels; ++i) {
            const auto bytes = hn::LoadU(hn::Rebind<std::int8_t, IntTag>(), x + i * pixel_step);
            sums[i] = add_word_products<Step>(hn::PromoteTo(d, bytes), weights, sums[i]);
          }
        }
      }
#pragma GCC unroll 6
      for (std::int64_t i = 0; i < Pixels; ++i) {
        hn::StoreU(sums[i], d, y + i * channels + c);
      }
    }
    return Pixels;
  }

  ConvAxis width_;
  std::int64_t channels_;
  std::array<Row, most_filter_rows> rows_;
  std::int64_t count_ = 0;
};

}  // namespace

std::int64_t least_depthwise_channels() {
  return lanes;
}

void sum_depthwise_line(const ConvShape& shape, DotStep step, const std::int8_t* x,
                        const std::int32_t* weights, std::int64_t number, std::int32_t* y) {
  const Line line(shape, x, weights, number);
  if (step == DotStep::vnni) {
    line.sum<DotStep::vnni>(y);
  } else {
    line.sum<DotStep::plain>(y);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(least_depthwise_channels);
HWY_EXPORT(sum_depthwise_line);

namespace {

class Depthwise final : public IntConv {
 public:
  Depthwise(const ConvShape& shape, DotStep step) : shape_(shape), step_(step) {}

  std::int64_t packed_filter_bytes() const override { return 4 * shape_.taps() * shape_.c; }

  void pack_filter(const void* filter, void* packed) const override {
    const auto* next = static_cast<const std::int8_t*>(filter);
    for (std::int64_t c = 0; c < shape_.c; ++c) {
      for (std::int64_t tap = 0; tap < shape_.taps(); ++tap) {
        static_cast<std::int32_t*>(packed)[tap * shape_.c + c] = *next++ & 0xFFFF;
      }
    }
  }

  std::int64_t workspace_bytes() const override { return 0; }

  void run(const void* x, const void* packed, void* y, void* /*workspace*/) const override {
    const std::int64_t line_size = shape_.axes[2].out() * shape_.c;
    const std::int64_t lines = shape_.n * shape_.axes[0].out() * shape_.axes[1].out();
    share_out(lines, 1, threads_for(lines * line_size * shape_.taps()),
              [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
                for (std::int64_t line = begin; line < end; ++line) {
                  HWY_DYNAMIC_DISPATCH(sum_depthwise_line)(
                      shape_, step_, static_cast<const std::int8_t*>(x),
                      static_cast<const std::int32_t*>(packed), line,
                      static_cast<std::int32_t*>(y) + line * line_size);
                }
              });
  }

 private:
  ConvShape shape_;
  DotStep step_;
};

}  // namespace

std::unique_ptr<IntConv> make_s8_depthwise(const ConvShape& shape, DotStep step) {
  const bool suits = shape.c == shape.groups && shape.k == shape.groups &&
                     shape.c >= HWY_DYNAMIC_DISPATCH(least_depthwise_channels)() &&
                     shape.axes[2].upscale == 1 &&
                     shape.axes[0].taps * shape.axes[1].taps <= HWY_NAMESPACE::most_filter_rows;
  return suits ? std::make_unique<Depthwise>(shape, step) : nullptr;
}

}  // namespace opscope::cpu
#endif
