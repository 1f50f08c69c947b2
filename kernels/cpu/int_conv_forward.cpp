// y[pixel][filter] = patches[pixel][tap, channel] · w[tap, channel][filter], a tile of pixels at a
// time.

#include <vector>

#include "kernels/cpu/int_conv.h"
#include "kernels/cpu/int_conv_tiles.h"
#include "kernels/fixed_point.h"

namespace opscope::cpu {
namespace {

template <class T>
class Forward final : public IntConv {
 public:
  Forward(const ConvShape& shape, int shift)
      : shape_(shape),
        shift_(shift),
        channels_(shape.c / shape.groups),
        filters_(shape.k / shape.groups),
        depth_(channels_ * shape.taps()),
        pixels_(shape.n * shape.out_size()),
        tile_pixels_(even_part(
            pixels_, std::min<std::int64_t>(96, divide_up(pixels_, omp_get_max_threads())),
            gemm::tile_rows)),
        tile_depth_(even_part(depth_, gemm::max_depth, 2)),
        tiles_(divide_up(pixels_, tile_pixels_)),
        buffers_(tiles_ * shape.groups),
        patches_(buffers_.add<std::int16_t>(tile_pixels_ * tile_depth_)),
        sums_(buffers_.add<std::int64_t>(is_s8 ? 0 : tile_pixels_ * std::min(filters_, strip))) {}

  std::int64_t packed_filter_bytes() const override {
    return 2 * shape_.groups * filter(nullptr, 0).size();
  }

  void pack_filter(const void* weights, void* packed) const override {
    const std::int64_t taps = shape_.taps();
    std::vector<std::int16_t> matrix(depth_ * filters_);
    const T* next = static_cast<const T*>(weights);
    for (std::int64_t group = 0; group < shape_.groups; ++group) {
      for (std::int64_t k = 0; k < filters_; ++k) {
        for (std::int64_t c = 0; c < channels_; ++c) {
          for (std::int64_t tap = 0; tap < taps; ++tap) {
            matrix[(tap * channels_ + c) * filters_ + k] = std::int16_t{*next++};
          }
        }
      }
      gemm::pack(matrix.data(), filters_, filter(packed, group));
    }
  }

  std::int64_t workspace_bytes() const override { return buffers_.total_bytes(); }

  void run(const void* x, const void* packed, void* y, void* workspace) const override {
    run_jobs(tiles_ * shape_.groups, buffers_.threads(), [&](int thread, std::int64_t job) {
      const std::int64_t group = job % shape_.groups;
      const std::int64_t first = job / shape_.groups * tile_pixels_;
      const Tile tile{static_cast<const T*>(x) + group * channels_, filter(packed, group), first,
                      std::min(tile_pixels_, pixels_ - first),
                      buffers_.get<std::int16_t>(workspace, thread, patches_)};
      const std::int64_t corner = first * shape_.k + group * filters_;
      if constexpr (is_s8) {
        sum(tile, 0, filters_, static_cast<std::int32_t*>(y) + corner, shape_.k);
      } else {
        sum_and_narrow(tile, buffers_.get<std::int64_t>(workspace, thread, sums_),
                       static_cast<std::int16_t*>(y) + corner);
      }
    });
  }

 private:
  static constexpr bool is_s8 = sizeof(T) == 1;
  /// The most filters whose 64-bit sums are kept at once.
  static constexpr std::int64_t strip = 128;

  struct Tile {
    const T* images;
    gemm::Right filter;
    std::int64_t first_pixel;
    std::int64_t pixels;
    std::int16_t* patches;
  };

  gemm::Right filter(const void* packed, std::int64_t group) const {
    gemm::Right right{is_s8 ? gemm::Operands::s8 : gemm::Operands::s16, nullptr, depth_, filters_};
    right.data = static_cast<std::int16_t*>(const_cast<void*>(packed)) + group * right.size();
    return right;
  }

  /// An odd depth leaves a stale element at the end of each patch, but the filter has a zero there.
  void sum(const Tile& tile, std::int64_t first_filter, std::int64_t filters, void* sums,
           std::int64_t stride) const {
    for (std::int64_t done = 0; done < depth_; done += tile_depth_) {
      const std::int64_t depth = std::min(tile_depth_, depth_ - done);
      gather_patches(shape_, {channels_, shape_.c}, tile.images,
                     {tile.first_pixel, tile.pixels, done, depth}, tile.patches, tile_depth_);
      gemm::multiply({tile.patches, tile.pixels, tile_depth_, 2}, tile.filter,
                     {done, depth, first_filter, filters}, sums, stride, done > 0);
    }
  }

  void sum_and_narrow(const Tile& tile, std::int64_t* sums, std::int16_t* y) const {
    for (std::int64_t first = 0; first < filters_; first += strip) {
      const std::int64_t filters = std::min(strip, filters_ - first);
      sum(tile, first, filters, sums, filters);
      for (std::int64_t pixel = 0; pixel < tile.pixels; ++pixel) {
        for (std::int64_t k = 0; k < filters; ++k) {
          y[pixel * shape_.k + first + k] = to_mantissa(sums[pixel * filters + k], shift_);
        }
      }
    }
  }

  ConvShape shape_;
  int shift_;
  std::int64_t channels_;  ///< Of one group, like the next.
  std::int64_t filters_;
  std::int64_t depth_;
  std::int64_t pixels_;
  std::int64_t tile_pixels_;
  std::int64_t tile_depth_;
  std::int64_t tiles_;
  TileBuffers buffers_;
  std::int64_t patches_;
  std::int64_t sums_;
};

}  // namespace

std::unique_ptr<IntConv> make_int_forward(const ConvShape& shape, gemm::Operands operands,
                                          int shift) {
  if (operands == gemm::Operands::s8) {
    return std::make_unique<Forward<std::int8_t>>(shape, shift);
  }
  return std::make_unique<Forward<std::int16_t>>(shape, shift);
}

}  // namespace opscope::cpu
