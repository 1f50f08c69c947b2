#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace opscope {

/// A convolution's geometry along one spatial axis.
struct ConvAxis {
  std::int64_t in = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;  ///< 1 is dense.
  std::int64_t pad_begin = 0;
  std::int64_t pad_end = 0;
  std::int64_t upscale = 1;  ///< Each input cell is repeated this often, before the padding.

  constexpr std::int64_t span() const { return (taps - 1) * dilation + 1; }
  constexpr std::int64_t padded() const { return in * upscale + pad_begin + pad_end; }
  constexpr std::int64_t out() const { return (padded() - span()) / stride + 1; }

  /// The input position that `tap` reads for `output`, or -1 in the padding.
  constexpr std::int64_t source(std::int64_t output, std::int64_t tap) const {
    const std::int64_t position = output * stride + tap * dilation - pad_begin;
    if (position < 0 || position >= in * upscale) {
      return -1;
    }
    return upscale == 1 ? position : position / upscale;
  }
};

/// Input N×C×D×H×W, filter K×(C/groups)×T×R×S. A 2-D convolution leaves the depth axis at 1.
struct ConvShape {
  std::int64_t n = 1;
  std::int64_t c = 1;
  std::int64_t k = 1;
  std::int64_t groups = 1;
  bool is_3d = false;
  std::array<ConvAxis, 3> axes;  ///< Depth, height, width.

  /// The two or three axes in use, outermost first.
  constexpr std::span<const ConvAxis> spatial() const {
    return std::span(axes).subspan(is_3d ? 0 : 1);
  }
  constexpr std::int64_t in_size() const { return axes[0].in * axes[1].in * axes[2].in; }
  constexpr std::int64_t out_size() const { return axes[0].out() * axes[1].out() * axes[2].out(); }
  constexpr std::int64_t copies() const {
    return axes[0].upscale * axes[1].upscale * axes[2].upscale;
  }
  constexpr std::int64_t taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
};

/// Operands and result: (x, w) → y; (dy, w) → dx; (x, dy) → dw.
enum class ConvPass : std::uint8_t { forward, backward_data, backward_weights };

/// The most products that one result element sums.
constexpr std::int64_t reduction_length(const ConvShape& shape, ConvPass pass) {
  if (pass == ConvPass::backward_weights) {
    return shape.n * shape.out_size();
  }
  return (pass == ConvPass::forward ? shape.c : shape.k * shape.copies()) / shape.groups *
         shape.taps();
}

}  // namespace opscope
