#pragma once

#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/convolution/int_conv.h"

// Where the elements of a convolution's tensors lie.
namespace opscope::cuda {

/// Depth, height and width, after whatever lies outside them.
struct Position {
  std::int64_t outer;
  std::array<std::int64_t, 3> along;
};

/// Takes flat indices apart.
class Box {
 public:
  template <class Axis, class Size>
  Box(const std::array<Axis, 3>& axes, const Size& size)
      : sides_{Divisor(size(axes[0])), Divisor(size(axes[1])), Divisor(size(axes[2]))} {}

  /// For an index that has nothing outside the box.
  __device__ std::array<std::int64_t, 3> within(std::int64_t index) const {
    const auto [line, column] = sides_[2].split(index);
    const auto [layer, row] = sides_[1].split(line);
    return {layer, row, column};
  }

  __device__ Position operator[](std::int64_t index) const {
    const auto [line, column] = sides_[2].split(index);
    const auto [plane, row] = sides_[1].split(line);
    const auto [outer, layer] = sides_[0].split(plane);
    return {outer, {layer, row, column}};
  }

 private:
  std::array<Divisor, 3> sides_;
};

/// The layout of x or y.
struct Activations {
  Activations(const IntConv& conv, std::int64_t all_channels, std::int64_t size)
      : pixels(size),
        channels(all_channels / conv.shape.groups),
        image_step(all_channels * size),
        pixel_step(conv.channels_last ? all_channels : 1),
        channel_step(conv.channels_last ? 1 : size),
        in_runs(conv.channels_last && channels * size_of(conv.dtype) % 16 == 0) {}

  __device__ std::int64_t at(std::int64_t image, std::int64_t pixel, std::int64_t group,
                             std::int64_t channel) const {
    return image * image_step + pixel * pixel_step + (group * channels + channel) * channel_step;
  }
  /// As a result. `pixel` counts through all images.
  __device__ std::int64_t offset(std::int64_t group, std::int64_t pixel) const {
    const auto [image, own] = pixels.split(pixel);
    return at(image, own, group, 0);
  }

  Divisor pixels;
  std::int64_t channels;  ///< Of a group.
  std::int64_t image_step;
  std::int64_t pixel_step;
  std::int64_t channel_step;
  bool in_runs;
};

inline Activations input_layout(const IntConv& conv) {
  return {conv, conv.shape.c, conv.shape.in_size()};
}

inline Activations output_layout(const IntConv& conv) {
  return {conv, conv.shape.k, conv.shape.out_size()};
}

/// w or dw, as filters by taps × channels.
struct Filters {
  static constexpr bool along_lines = false;

  explicit Filters(const IntConv& conv)
      : filters(conv.shape.k / conv.shape.groups),
        length(reduction_length(conv.shape, ConvPass::forward)),
        in_runs(length * size_of(conv.dtype) % 16 == 0) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line,
                                 std::int64_t term = 0) const {
    return (group * filters + line) * length + term;
  }

  std::int64_t filters;
  std::int64_t length;
  bool in_runs;
};

}  // namespace opscope::cuda
