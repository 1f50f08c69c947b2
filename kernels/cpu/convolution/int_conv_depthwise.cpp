// A depthwise s8 convolution has its channels across the lanes. The lines of the input that lie
// under the filter's rows are first stacked, so that a lane holds one channel of several lines:
// four bytes with VNNI, and else two words. One dot-product step then takes a whole column of taps.

#include "kernels/cpu/convolution/int_conv.h"

#include <cstring>

#include "kernels/cpu/convolution/depthwise_plan.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/int_conv_depthwise.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// The output pixels whose sums are in registers together.
constexpr std::int64_t tile_pixels = 7;

namespace {

/// The lines of one stack.
using Lines = std::array<const std::int8_t*, 4>;

/// What is stacked of each: `count` pieces of `length` bytes, which lie `apart`.
struct Pieces {
  std::int64_t count;
  std::int64_t length;
  std::int64_t apart;
};

/// VNNI wants unsigned bytes, so it gets 128 more.
template <DotStep Step>
constexpr std::uint32_t stacked_zeros = Step == DotStep::vnni ? 0x80808080 : 0;

/// Calls `step(from, to)` for blocks of `width` that cover the pieces.
template <class Step>
HWY_INLINE void for_each_block_of(Pieces pieces, std::int64_t width, const Step& step) {
  for (std::int64_t i = 0; i < pieces.count; ++i) {
    for_each_block(pieces.length, width, [&](std::int64_t at) HWY_ATTR {
      step(i * pieces.apart + at, i * pieces.length + at);
    });
  }
}

void stack_few_bytes(const Lines lines, Pieces pieces, std::int32_t* stack) {
  for_each_block_of(pieces, 1, [=](std::int64_t from, std::int64_t to) {
    std::uint32_t cell = 0;
    for (std::int64_t i = 0; i < std::ssize(lines); ++i) {
      cell |= DepthwisePlan::in_place(DotStep::vnni, lines[i][from], i);
    }
    stack[to] = static_cast<std::int32_t>(cell ^ stacked_zeros<DotStep::vnni>);
  });
}

HWY_INLINE void stack_bytes(const Lines lines, Pieces pieces, std::int32_t* stack) {
  const IntTag d;
  const hn::Repartition<std::int8_t, IntTag> bytes;
  const hn::Repartition<std::int16_t, IntTag> words;
  // Interleaving stays within blocks of 16 bytes, so each block first gets what it must give.
  static constexpr auto sources = [] {
    std::array<std::int32_t, lanes> all{};
    for (std::int64_t i = 0; i < lanes; ++i) {
      all[i] = static_cast<std::int32_t>(i % 4 * (lanes / 4) + i / 4);
    }
    return all;
  }();
  const auto order = hn::SetTableIndices(d, sources.data());
  for_each_block_of(pieces, 4 * lanes, [=](std::int64_t from, std::int64_t to) HWY_ATTR {
    const auto load = [&](int i) HWY_ATTR {
      const Ints own = hn::BitCast(d, hn::LoadU(bytes, lines[i] + from));
      return hn::Xor(hn::BitCast(bytes, hn::TableLookupLanes(own, order)), hn::SignBit(bytes));
    };
    const std::array own{load(0), load(1), load(2), load(3)};
    const auto store = [&](auto upper, auto lower, std::int32_t* cells) HWY_ATTR {
      const auto first = hn::BitCast(words, upper);
      const auto second = hn::BitCast(words, lower);
      hn::StoreU(hn::BitCast(d, hn::InterleaveLower(words, first, second)), d, cells);
      hn::StoreU(hn::BitCast(d, hn::InterleaveUpper(words, first, second)), d, cells + lanes);
    };
    store(hn::InterleaveLower(bytes, own[0], own[1]), hn::InterleaveLower(bytes, own[2], own[3]),
          stack + to);
    store(hn::InterleaveUpper(bytes, own[0], own[1]), hn::InterleaveUpper(bytes, own[2], own[3]),
          stack + to + 2 * lanes);
  });
}

HWY_INLINE void stack_words(const Lines lines, Pieces pieces, std::int32_t* stack) {
  const IntTag d;
  for_each_block_of(pieces, lanes, [=](std::int64_t from, std::int64_t to) HWY_ATTR {
    const auto load = [&](int i) HWY_ATTR {
      return hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::int8_t, IntTag>(), lines[i] + from));
    };
    hn::StoreU(hn::OrAnd(hn::ShiftLeft<16>(load(1)), load(0), hn::Set(d, 0xFFFF)), d, stack + to);
  });
}

/// Adds one column of taps to the sums of neighbouring pixels, whose cells lie `apart`.
template <DotStep Step, std::size_t Pixels>
HWY_INLINE void add_column(Ints column, const std::int32_t* x, std::int64_t apart,
                           std::array<Ints, Pixels>& sums) {
#pragma GCC unroll 7
  for (std::int64_t i = 0; i < std::int64_t{Pixels}; ++i) {
    const Ints cells = hn::LoadU(IntTag(), x + i * apart);
    sums[i] = Step == DotStep::vnni ? add_byte_products(cells, column, sums[i])
                                    : add_word_products<Step>(cells, column, sums[i]);
  }
}

/// One line of output pixels, a stretch at a time.
template <DotStep Step>
class Line {
 public:
  Line(const DepthwisePlan& plan, const DepthwiseMemory& memory, std::int64_t number)
      : plan_(&plan), memory_(memory), width_(plan.shape.axes[2]), channels_(plan.shape.c) {
    const ConvAxis& depth = plan.shape.axes[0];
    const ConvAxis& height = plan.shape.axes[1];
    const std::int64_t out_h = number % height.out();
    const std::int64_t out_d = number / height.out() % depth.out();
    const std::int64_t image = number / height.out() / depth.out();
    std::fill_n(rows_.begin(), plan.stacks * DepthwisePlan::stack_height(Step), nullptr);
    for (std::int64_t t = 0; t < depth.taps; ++t) {
      for (std::int64_t r = 0; r < height.taps; ++r) {
        const std::int64_t d = depth.source(out_d, t);
        const std::int64_t h = height.source(out_h, r);
        if (d >= 0 && h >= 0) {
          const std::int64_t line = (image * depth.in + d) * height.in + h;
          rows_[t * height.taps + r] = memory.x + line * width_.in * channels_;
        }
      }
    }
  }

  void sum(std::int32_t* y) const {
    const std::int64_t all = width_.out();
    for (std::int64_t first = 0; first < all; first += plan_->stretch) {
      const std::int64_t pixels = std::min(plan_->stretch, all - first);
      std::int32_t* const own = y + first * channels_;
      for_each_block(channels_, plan_->slice, [&](std::int64_t c) HWY_ATTR {
        stack(first * width_.stride - width_.pad_begin,
              (pixels - 1) * width_.stride + width_.span(), c);
        std::int64_t done = sum_tiles<tile_pixels>(0, pixels, c, own);
        done = sum_tiles<3>(done, pixels, c, own);
        sum_tiles<1>(done, pixels, c, own);
      });
    }
  }

 private:
  /// A slice of `columns` pixels of the input from `start` on, which may lie in the padding.
  void stack(std::int64_t start, std::int64_t columns, std::int64_t first_channel) const {
    constexpr std::int64_t height = DepthwisePlan::stack_height(Step);
    const std::int64_t slice = plan_->slice;
    const std::int64_t before = std::clamp<std::int64_t>(-start, 0, columns);
    const std::int64_t end = std::clamp<std::int64_t>(width_.in - start, 0, columns);
    const Pieces pieces = slice == channels_ ? Pieces{1, (end - before) * slice, 0}
                                             : Pieces{end - before, slice, channels_};
    for (std::int64_t number = 0; number < plan_->stacks; ++number) {
      std::int32_t* const cells = memory_.stacks + number * plan_->stack_cells;
      std::fill(cells, cells + before * slice, stacked_zeros<Step>);
      std::fill(cells + end * slice, cells + columns * slice, stacked_zeros<Step>);
      if (end == before) {
        continue;
      }
      Lines lines{};
      for (std::int64_t i = 0; i < height; ++i) {
        const std::int8_t* const row = rows_[number * height + i];
        lines[i] =
            row != nullptr ? row + (start + before) * channels_ + first_channel : memory_.zeros;
      }
      if (Step == DotStep::plain) {
        stack_words(lines, pieces, cells + before * slice);
      } else if (pieces.length >= 4 * lanes) {
        stack_bytes(lines, pieces, cells + before * slice);
      } else {
        stack_few_bytes(lines, pieces, cells + before * slice);
      }
    }
  }

  /// Takes `Pixels` of the stretch at a time while they last, and returns the next one.
  template <std::int64_t Pixels>
  HWY_INLINE std::int64_t sum_tiles(std::int64_t pixel, std::int64_t end,
                                    std::int64_t first_channel, std::int32_t* y) const {
    const IntTag d;
    const std::int64_t channels = channels_;
    const std::int64_t slice = plan_->slice;
    const std::int64_t taps = width_.taps;
    const std::int64_t pixel_step = width_.stride * slice;
    const std::int64_t tap_step = width_.dilation * slice;
    const std::int64_t stack_cells = plan_->stack_cells;
    const std::int64_t stacks = plan_->stacks;
    const DepthwiseMemory memory = memory_;
    const bool fetches_output = plan_->fetches_output;
    for (; pixel + Pixels <= end; pixel += Pixels) {
      for (std::int64_t next = 0; next < slice; next += lanes) {
        const std::int64_t c = std::min(next, slice - lanes);
        const std::int32_t* weights = memory.weights + first_channel + c;
        std::int32_t* const own = y + pixel * channels + first_channel + c;
        std::array<Ints, Pixels> sums;
#pragma GCC unroll 7
        for (std::int64_t i = 0; i < Pixels; ++i) {
          sums[i] = hn::LoadU(d, weights);
          if (fetches_output) {
            prefetch_near(own + (Pixels + i) * channels, 0);
          }
        }
        for (std::int64_t number = 0; number < stacks; ++number) {
          const std::int32_t* x = memory.stacks + number * stack_cells + pixel * pixel_step + c;
          for (std::int64_t tap = 0; tap < taps; ++tap, x += tap_step) {
            add_column<Step>(hn::LoadU(d, weights += channels), x, pixel_step, sums);
          }
        }
#pragma GCC unroll 7
        for (std::int64_t i = 0; i < Pixels; ++i) {
          hn::StoreU(sums[i], d, own + i * channels);
        }
      }
    }
    return pixel;
  }

  const DepthwisePlan* plan_;
  DepthwiseMemory memory_;
  ConvAxis width_;
  std::int64_t channels_;
  /// The line of the input under each row of the filter. Null in the padding.
  std::array<const std::int8_t*, DepthwisePlan::most_filter_rows> rows_;
};

}  // namespace

std::int64_t least_depthwise_channels() {
  return lanes;
}

void sum_depthwise_line(const DepthwisePlan& plan, const DepthwiseMemory& memory,
                        std::int64_t number, std::int32_t* y) {
  if (plan.step == DotStep::vnni) {
    Line<DotStep::vnni>(plan, memory, number).sum(y);
  } else {
    Line<DotStep::plain>(plan, memory, number).sum(y);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(least_depthwise_channels);
HWY_EXPORT(sum_depthwise_line);

namespace {

DepthwisePlan plan_for(const ConvShape& shape, DotStep step) {
  constexpr std::int64_t cells_for_the_l1_cache = 3072;
  constexpr std::int64_t widest_slice = 256;
  const ConvAxis& width = shape.axes[2];
  const std::int64_t stacks =
      divide_up(shape.axes[0].taps * shape.axes[1].taps, DepthwisePlan::stack_height(step));
  const std::int64_t tile = HWY_NAMESPACE::tile_pixels;
  const std::int64_t slice =
      shape.c <= widest_slice ? shape.c : even_part(shape.c, widest_slice, cache_line);
  const std::int64_t tiles = cells_for_the_l1_cache / (stacks * tile * width.stride * slice);
  const std::int64_t stretch = std::min(std::max<std::int64_t>(tiles, 1) * tile, width.out());
  const std::int64_t columns = (stretch - 1) * width.stride + width.span();
  return {shape,    step, stacks, stretch, slice, columns, round_up(columns * slice, cache_line),
          !is_amd()};
}

class Depthwise final : public IntConv {
 public:
  Depthwise(const ConvShape& shape, DotStep step)
      : plan_(plan_for(shape, step)),
        lines_(shape.n * shape.axes[0].out() * shape.axes[1].out()),
        line_size_(shape.axes[2].out() * shape.c),
        threads_(threads_for(lines_ * line_size_ * shape.taps())) {}

  /// What each channel's sum starts from, each column of each stack, and a line of zeros.
  std::int64_t packed_filter_bytes() const override {
    return 4 * weight_cells() + plan_.columns * plan_.shape.c;
  }

  void pack_filter(const void* filter, void* packed) const override {
    const ConvShape& shape = plan_.shape;
    const std::int64_t height = DepthwisePlan::stack_height(plan_.step);
    const std::int64_t taps = shape.axes[2].taps;
    std::memset(packed, 0, packed_filter_bytes());
    auto* const cells = static_cast<std::uint32_t*>(packed);
    const auto* next = static_cast<const std::int8_t*>(filter);
    for (std::int64_t c = 0; c < shape.c; ++c) {
      for (std::int64_t i = 0; i < shape.taps(); ++i, ++next) {
        const std::int64_t row = i / taps;
        cells[(1 + row / height * taps + i % taps) * shape.c + c] |=
            DepthwisePlan::in_place(plan_.step, *next, row % height);
        cells[c] -= plan_.step == DotStep::vnni ? 128 * *next : 0;
      }
    }
  }

  std::int64_t workspace_bytes() const override { return 4 * cells_of_a_thread() * threads_; }

  void run(const void* x, const void* packed, void* y, void* workspace) const override {
    const auto* const weights = static_cast<const std::int32_t*>(packed);
    share_out(lines_, 1, threads_, [&](int thread, std::int64_t begin, std::int64_t end) {
      const DepthwiseMemory memory{
          static_cast<const std::int8_t*>(x), weights,
          reinterpret_cast<const std::int8_t*>(weights + weight_cells()),
          static_cast<std::int32_t*>(workspace) + thread * cells_of_a_thread()};
      for (std::int64_t line = begin; line < end; ++line) {
        HWY_DYNAMIC_DISPATCH(sum_depthwise_line)(plan_, memory, line,
                                                 static_cast<std::int32_t*>(y) + line * line_size_);
      }
    });
  }

 private:
  std::int64_t weight_cells() const {
    return (1 + plan_.stacks * plan_.shape.axes[2].taps) * plan_.shape.c;
  }
  /// A page lies between two threads' stacks, so that one core does not fetch the other's ahead.
  std::int64_t cells_of_a_thread() const { return plan_.stacks * plan_.stack_cells + 1024; }

  DepthwisePlan plan_;
  std::int64_t lines_;
  std::int64_t line_size_;
  int threads_;
};

}  // namespace

std::unique_ptr<IntConv> make_s8_depthwise(const ConvShape& shape, DotStep step) {
  const bool suits = shape.c == shape.groups && shape.k == shape.groups &&
                     shape.c >= HWY_DYNAMIC_DISPATCH(least_depthwise_channels)() &&
                     shape.axes[2].upscale == 1 &&
                     shape.axes[0].taps * shape.axes[1].taps <= DepthwisePlan::most_filter_rows;
  return suits ? std::make_unique<Depthwise>(shape, step) : nullptr;
}

}  // namespace opscope::cpu
#endif
