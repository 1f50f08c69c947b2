// patches[pixel][tap, channel] = dy[pixel][filter] · w[filter][tap, channel], and each patch is
// added to the cells that the forward pass read it from. Unlike a convolution of dy, this
// multiplies no padding and no holes between strides. A job is a few channels of one image.

#include <vector>

#include "kernels/cpu/convolution/int_conv.h"
#include "kernels/cpu/convolution/int_conv_tiles.h"

namespace opscope::cpu {
namespace {

class BackwardData final : public IntConv {
 public:
  BackwardData(const ConvShape& shape, int shift, DotStep step)
      : shape_(shape),
        shift_(shift),
        operands_(gemm::s16_operands(step)),
        channels_(shape.c / shape.groups),
        filters_(shape.k / shape.groups),
        slice_(choose_slice(shape)),
        slices_(divide_up(channels_, slice_)),
        tile_pixels_(even_part(shape.out_size(), 48, gemm::tile_rows)),
        tile_columns_(std::min<std::int64_t>(256, shape.taps() * slice_)),
        buffers_(shape.n * shape.groups * slices_),
        gradients_(buffers_.add<std::int16_t>(tile_pixels_ * gradient_stride())),
        high_bytes_(
            buffers_.add_high_bytes(operands_, gradients_, tile_pixels_ * gradient_stride())),
        patches_(buffers_.add<std::int64_t>(tile_pixels_ * tile_columns_)),
        image_(buffers_.add<std::int64_t>(shape.in_size() * slice_)) {}

  std::int64_t packed_filter_bytes() const override {
    return shape_.groups * slices_ * slice_bytes();
  }

  void pack_filter(const void* weights, void* packed) const override {
    const std::int64_t taps = shape_.taps();
    std::vector<std::int16_t> matrix(filters_ * taps * slice_);
    for (std::int64_t index = 0; index < shape_.groups * slices_; ++index) {
      const Slice slice = slice_at(packed, index);
      std::int16_t* out = matrix.data();
      for (std::int64_t k = slice.group * filters_; k < (slice.group + 1) * filters_; ++k) {
        for (std::int64_t tap = 0; tap < taps; ++tap) {
          for (std::int64_t c = slice.first; c < slice.first + slice.channels; ++c) {
            *out++ = static_cast<const std::int16_t*>(weights)[(k * channels_ + c) * taps + tap];
          }
        }
      }
      gemm::pack(matrix.data(), slice.filter.columns, slice.filter);
    }
  }

  std::int64_t workspace_bytes() const override { return buffers_.total_bytes(); }

  void run(const void* dy, const void* packed, void* dx, void* workspace) const override {
    // Images are the inner count, so that one slice of the filter stays in the cache.
    run_jobs(shape_.n * shape_.groups * slices_, buffers_.threads(),
             [&](int thread, std::int64_t job) {
               const std::int64_t n = job % shape_.n;
               const Slice slice = slice_at(packed, job / shape_.n);
               auto* const image = buffers_.get<std::int64_t>(workspace, thread, image_);
               std::fill_n(image, shape_.in_size() * slice.channels, 0);
               sum_image(slice,
                         static_cast<const std::int16_t*>(dy) + n * shape_.out_size() * shape_.k +
                             slice.group * filters_,
                         buffers_.get<std::int16_t>(workspace, thread, gradients_),
                         buffers_.get<std::uint8_t>(workspace, thread, high_bytes_),
                         buffers_.get<std::int64_t>(workspace, thread, patches_), image);
               std::int16_t* const out = static_cast<std::int16_t*>(dx) +
                                         n * shape_.in_size() * shape_.c + slice.group * channels_ +
                                         slice.first;
               gemm::narrow(image, shape_.in_size(), slice.channels, shift_, out, shape_.c);
             });
  }

 private:
  /// Channels [first, first + channels) of a group.
  struct Slice {
    std::int64_t group;
    std::int64_t first;
    std::int64_t channels;
    gemm::Right filter;
  };

  /// 16 channels, or fewer where the threads' 64-bit images would together be larger than dx and
  /// dy.
  static std::int64_t choose_slice(const ConvShape& shape) {
    const std::int64_t tensors = shape.n * (shape.c * shape.in_size() + shape.k * shape.out_size());
    const std::int64_t affordable = tensors / (8 * shape.in_size() * omp_get_max_threads());
    return std::min(std::clamp<std::int64_t>(affordable, 1, 16), shape.c / shape.groups);
  }

  std::int64_t gradient_stride() const { return round_up(filters_, gemm::step_depth(operands_)); }

  std::int64_t slice_bytes() const {
    return gemm::Right{operands_, nullptr, filters_, shape_.taps() * slice_}.bytes();
  }

  Slice slice_at(const void* packed, std::int64_t index) const {
    const std::int64_t first = index % slices_ * slice_;
    const std::int64_t channels = std::min(slice_, channels_ - first);
    return {index / slices_,
            first,
            channels,
            {operands_, static_cast<std::byte*>(const_cast<void*>(packed)) + index * slice_bytes(),
             filters_, shape_.taps() * channels}};
  }

  void sum_image(const Slice& slice, const std::int16_t* dy, std::int16_t* gradients,
                 std::uint8_t* high_bytes, std::int64_t* patches, std::int64_t* image) const {
    const std::int64_t stride = gradient_stride();
    const std::int64_t tile_depth = gemm::block_depth(operands_, filters_);
    for (std::int64_t first = 0; first < shape_.out_size(); first += tile_pixels_) {
      const std::int64_t pixels = std::min(tile_pixels_, shape_.out_size() - first);
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
        std::copy_n(dy + (first + pixel) * shape_.k, filters_, gradients + pixel * stride);
      }
      gemm::take_high_bytes(operands_, gradients, pixels * stride, high_bytes);
      for (std::int64_t column = 0; column < slice.filter.columns; column += tile_columns_) {
        const std::int64_t columns = std::min(tile_columns_, slice.filter.columns - column);
        for (std::int64_t done = 0; done < filters_; done += tile_depth) {
          gemm::multiply(
              {gradients + done, high_bytes + done, pixels, stride, gemm::step_depth(operands_)},
              slice.filter, {done, std::min(tile_depth, filters_ - done), column, columns},
              {patches, tile_columns_, done > 0});
        }
        scatter_patches(shape_, {slice.channels, slice.channels}, image,
                        {first, pixels, column, columns}, patches, tile_columns_);
      }
    }
  }

  ConvShape shape_;
  int shift_;
  gemm::Operands operands_;
  std::int64_t channels_;  ///< Of one group, like the next.
  std::int64_t filters_;
  std::int64_t slice_;
  std::int64_t slices_;  ///< In one group.
  std::int64_t tile_pixels_;
  std::int64_t tile_columns_;
  TileBuffers buffers_;
  std::int64_t gradients_;
  std::int64_t high_bytes_;
  std::int64_t patches_;
  std::int64_t image_;
};

}  // namespace

std::unique_ptr<IntConv> make_s16_backward_data(const ConvShape& shape, int shift, DotStep step) {
  return std::make_unique<BackwardData>(shape, shift, step);
}

}  // namespace opscope::cpu
