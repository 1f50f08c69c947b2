// y[pixel][filter] = patches[pixel][tap, channel] · w[tap, channel][filter], a tile of pixels at a
// time.

#include <vector>

#include "kernels/cpu/convolution/int_conv.h"
#include "kernels/cpu/convolution/int_conv_tiles.h"

namespace opscope::cpu {
namespace {

/// The most groups that together have at most `room` of something, of which each has `size`, and
/// that divide `groups`.
std::int64_t groups_within(std::int64_t room, std::int64_t size, std::int64_t groups) {
  std::int64_t count = std::max<std::int64_t>(room / size, 1);
  while (groups % count != 0) {
    --count;
  }
  return count;
}

/// Small groups are merged, with zeros between them, until they have 16 filters together. The
/// patches of a bundle of neighbouring groups are gathered together, in whole vectors.
template <gemm::Operands Kind>
class Forward final : public IntConv {
 public:
  Forward(const ConvShape& shape, int shift)
      : shape_(shape),
        shift_(shift),
        groups_(shape.groups / groups_within(16, shape.k / shape.groups, shape.groups)),
        channels_(shape.c / groups_),
        filters_(shape.k / groups_),
        depth_(channels_ * shape.taps()),
        tile_depth_(gemm::block_depth(Kind, depth_, affordable_depth())),
        bundle_(tile_depth_ == depth_ && channels_ % step_depth == 0
                    ? groups_within(2 * cache_line, channels_ * sizeof(Factor), groups_)
                    : 1),
        pixels_(shape.n * shape.out_size()),
        tile_pixels_(even_part(pixels_,
                               std::min<std::int64_t>(bundle_ > 1 ? 30 : most_pixels,
                                                      divide_up(pixels_, omp_get_max_threads())),
                               gemm::tile_rows)),
        jobs_(divide_up(pixels_, tile_pixels_) * groups_ / bundle_),
        buffers_(jobs_),
        patches_(buffers_.add<Factor>(tile_pixels_ * patch_stride())),
        high_bytes_(buffers_.add_high_bytes(Kind, patches_, tile_pixels_ * patch_stride())),
        sums_(buffers_.add<std::int64_t>(is_s8 ? 0 : tile_pixels_ * std::min(filters_, strip))) {}

  std::int64_t packed_filter_bytes() const override { return groups_ * filter(nullptr, 0).bytes(); }

  void pack_filter(const void* weights, void* packed) const override {
    const std::int64_t taps = shape_.taps();
    const std::int64_t group_channels = shape_.c / shape_.groups;
    const std::int64_t group_filters = shape_.k / shape_.groups;
    std::vector<std::int16_t> matrix(depth_ * filters_);
    const auto* next = static_cast<const Element*>(weights);
    for (std::int64_t group = 0; group < groups_; ++group) {
      for (std::int64_t k = 0; k < filters_; ++k) {
        const std::int64_t first = k / group_filters * group_channels;
        for (std::int64_t c = first; c < first + group_channels; ++c) {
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
    const std::int64_t bundles = groups_ / bundle_;
    run_jobs(jobs_, buffers_.threads(), [&](int thread, std::int64_t job) {
      const std::int64_t first_group = job % bundles * bundle_;
      const std::int64_t first = job / bundles * tile_pixels_;
      const Tile tile{static_cast<const Element*>(x) + first_group * channels_,
                      packed,
                      first,
                      std::min(tile_pixels_, pixels_ - first),
                      buffers_.get<Factor>(workspace, thread, patches_),
                      buffers_.get<std::uint8_t>(workspace, thread, high_bytes_),
                      upcoming(static_cast<const Element*>(x), first + tile_pixels_)};
      for (std::int64_t group = first_group; group < first_group + bundle_; ++group) {
        const std::int64_t corner = first * shape_.k + group * filters_;
        if constexpr (is_s8) {
          sum(tile, group, 0, filters_, static_cast<std::int32_t*>(y) + corner, shape_.k);
        } else {
          sum_and_narrow(tile, group, buffers_.get<std::int64_t>(workspace, thread, sums_),
                         static_cast<std::int16_t*>(y) + corner);
        }
      }
    });
  }

 private:
  static constexpr bool is_s8 = !gemm::is_s16(Kind);
  using Element = std::conditional_t<is_s8, std::int8_t, std::int16_t>;
  using Factor = std::conditional_t<Kind == gemm::Operands::bytes, std::uint8_t, std::int16_t>;

  /// The most filters whose 64-bit sums are kept at once.
  static constexpr std::int64_t strip = 128;
  static constexpr std::int64_t most_pixels = 72;
  static constexpr std::int64_t step_depth = gemm::step_depth(Kind);

  struct Tile {
    const Element* images;  ///< From the first channel of the bundle on.
    const void* packed;
    std::int64_t first_pixel;
    std::int64_t pixels;
    Factor* patches;
    std::uint8_t* high_bytes;
    gemm::Upcoming upcoming;
  };

  /// At which the threads' patches of s16, with their high bytes, are half as large as the tensors.
  std::int64_t affordable_depth() const {
    const std::int64_t elements =
        shape_.n * (shape_.c * shape_.in_size() + shape_.k * shape_.out_size()) + shape_.k * depth_;
    return elements / (3 * most_pixels * omp_get_max_threads());
  }

  std::int64_t patch_stride() const {
    return round_up(tile_depth_ * bundle_, cache_line / sizeof(Factor));
  }

  gemm::Right filter(const void* packed, std::int64_t group) const {
    gemm::Right right{Kind, nullptr, depth_, filters_};
    right.data = static_cast<std::byte*>(const_cast<void*>(packed)) + group * right.bytes();
    return right;
  }

  /// The input that the tile from `first_pixel` on is the first to read.
  gemm::Upcoming upcoming(const Element* x, std::int64_t first_pixel) const {
    const std::int64_t begin = last_cell_read(shape_, first_pixel - 1) * shape_.c;
    const std::int64_t end = last_cell_read(shape_, first_pixel + tile_pixels_ - 1) * shape_.c;
    return {x + begin, std::max<std::int64_t>(end - begin, 0) * std::int64_t{sizeof(Element)}};
  }

  /// The last step may take stale elements from the end of each patch, but the filter has zeros
  /// there.
  void sum(const Tile& tile, std::int64_t group, std::int64_t first_filter, std::int64_t filters,
           void* sums, std::int64_t stride) const {
    const std::int64_t member = group % bundle_;
    const gemm::Left patches{tile.patches + member * channels_,
                             tile.high_bytes + member * channels_,
                             tile.pixels,
                             patch_stride(),
                             step_depth,
                             bundle_ > 1 ? channels_ : 0,
                             (bundle_ - 1) * channels_};
    // Each product fetches its share of what comes next.
    const std::int64_t parts = divide_up(depth_, tile_depth_);
    const std::int64_t share = tile.upcoming.bytes / (parts * groups_);
    const auto* next = static_cast<const std::byte*>(tile.upcoming.data) + group * parts * share;
    for (std::int64_t done = 0; done < depth_; done += tile_depth_, next += share) {
      const std::int64_t depth = std::min(tile_depth_, depth_ - done);
      if (member == 0) {
        gather_patches(shape_, {channels_ * bundle_, shape_.c}, tile.images,
                       {tile.first_pixel, tile.pixels, done, depth * bundle_}, tile.patches,
                       patch_stride());
        if constexpr (!is_s8) {
          gemm::take_high_bytes(Kind, tile.patches, tile.pixels * patch_stride(), tile.high_bytes);
        }
      }
      gemm::multiply(patches, filter(tile.packed, group), {done, depth, first_filter, filters},
                     {sums, stride, done > 0}, {next, share});
    }
  }

  void sum_and_narrow(const Tile& tile, std::int64_t group, std::int64_t* sums,
                      std::int16_t* y) const {
    for (std::int64_t first = 0; first < filters_; first += strip) {
      const std::int64_t filters = std::min(strip, filters_ - first);
      sum(tile, group, first, filters, sums, filters);
      gemm::narrow(sums, tile.pixels, filters, shift_, y + first, shape_.k);
    }
  }

  ConvShape shape_;
  int shift_;
  std::int64_t groups_;    ///< After merging.
  std::int64_t channels_;  ///< Of one of those, like the next.
  std::int64_t filters_;
  std::int64_t depth_;
  std::int64_t tile_depth_;
  std::int64_t bundle_;
  std::int64_t pixels_;
  std::int64_t tile_pixels_;
  std::int64_t jobs_;
  TileBuffers buffers_;
  std::int64_t patches_;
  std::int64_t high_bytes_;
  std::int64_t sums_;
};

}  // namespace

std::unique_ptr<IntConv> make_s8_forward(const ConvShape& shape, DotStep step) {
  if (step == DotStep::vnni) {
    return std::make_unique<Forward<gemm::Operands::bytes>>(shape, 0);
  }
  return std::make_unique<Forward<gemm::Operands::widened>>(shape, 0);
}

std::unique_ptr<IntConv> make_s16_forward(const ConvShape& shape, int shift, DotStep step) {
  if (step == DotStep::vnni) {
    return std::make_unique<Forward<gemm::Operands::wrapped>>(shape, shift);
  }
  return std::make_unique<Forward<gemm::Operands::split>>(shape, shift);
}

}  // namespace opscope::cpu
