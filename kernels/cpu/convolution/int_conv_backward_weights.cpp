// dw[tap, channel][filter] = patches[pixel][tap, channel]ᵀ · dy[pixel][filter]. The depth is every
// pixel of the batch. A job is one tile of dw, or, where there are too few tiles for the threads,
// one tile over a share of the pixels.

#include <array>
#include <functional>

#include "kernels/cpu/convolution/int_conv.h"
#include "kernels/cpu/convolution/int_conv_tiles.h"

namespace opscope::cpu {
namespace {

class BackwardWeights final : public IntConv {
 public:
  BackwardWeights(const ConvShape& shape, int shift, DotStep step)
      : shape_(shape),
        shift_(shift),
        operands_(gemm::s16_operands(step)),
        channels_(shape.c / shape.groups),
        filters_(shape.k / shape.groups),
        rows_(channels_ * shape.taps()),
        pixels_(shape.n * shape.out_size()),
        tile_rows_(even_part(rows_, 192, gemm::tile_rows)),
        tile_filters_(even_part(filters_, most_filters, 1)),
        tile_pixels_(even_part(pixels_, gemm::max_split_depth, gemm::step_depth(operands_))),
        tiles_(shape.groups * divide_up(rows_, tile_rows_) * divide_up(filters_, tile_filters_)),
        shares_(choose_shares()),
        buffers_(tiles_ * shares_),
        patches_(buffers_.add<std::int16_t>(gathered_pixels * tile_rows_)),
        steps_(buffers_.add<std::int16_t>(tile_pixels_ * tile_rows_)),
        high_bytes_(buffers_.add_high_bytes(operands_, steps_, tile_pixels_ * tile_rows_)),
        gradients_(buffers_.add<std::byte>(
            gemm::Right{operands_, nullptr, tile_pixels_, tile_filters_}.bytes())),
        sums_(buffers_.add<std::int64_t>(tile_size())) {}

  std::int64_t workspace_bytes() const override {
    return buffers_.total_bytes() + (shares_ > 1 ? tiles_ * tile_size() * 8 : 0);
  }

  void run(const void* x, const void* dy, void* dw, void* workspace) const override {
    auto* const totals = buffers_.get<std::int64_t>(workspace, buffers_.threads(), 0);
    std::fill_n(totals, shares_ > 1 ? tiles_ * tile_size() : 0, 0);
    run_jobs(tiles_ * shares_, buffers_.threads(), [&](int thread, std::int64_t job) {
      const std::int64_t index = job % tiles_;
      const std::int64_t* const sums =
          sum(tile_at(index), job / tiles_, static_cast<const std::int16_t*>(x),
              static_cast<const std::int16_t*>(dy), workspace, thread);
      if (shares_ == 1) {
        narrow(tile_at(index), sums, static_cast<std::int16_t*>(dw));
        return;
      }
      std::int64_t* const total = totals + index * tile_size();
      const Tile tile = tile_at(index);
#pragma omp critical(opscope_weight_gradient)
      std::transform(sums, sums + tile.rows * tile.filters, total, total, std::plus());
    });
    for (std::int64_t index = 0; shares_ > 1 && index < tiles_; ++index) {
      narrow(tile_at(index), totals + index * tile_size(), static_cast<std::int16_t*>(dw));
    }
  }

 private:
  static constexpr std::int64_t most_filters = 128;
  /// Their patches stay in the L1 cache until they are interleaved.
  static constexpr std::int64_t gathered_pixels = 32;

  struct Tile {
    std::int64_t group;
    std::int64_t first_row;
    std::int64_t rows;
    std::int64_t first_filter;  ///< Counted through all groups.
    std::int64_t filters;
  };

  std::int64_t tile_size() const { return tile_rows_ * tile_filters_; }

  /// Aims at four jobs for each thread, but gives each at least eight tiles of pixels.
  std::int64_t choose_shares() const {
    const std::int64_t threads = omp_get_max_threads();
    const std::int64_t wanted = threads == 1 ? 1 : divide_up(4 * threads, tiles_);
    return std::clamp<std::int64_t>(pixels_ / (8 * tile_pixels_), 1, wanted);
  }

  Tile tile_at(std::int64_t index) const {
    const std::int64_t down = divide_up(rows_, tile_rows_);
    const std::int64_t across = divide_up(filters_, tile_filters_);
    const std::int64_t group = index / down / across;
    const std::int64_t row = index % down * tile_rows_;
    const std::int64_t filter = index / down % across * tile_filters_;
    return {group, row, std::min(tile_rows_, rows_ - row), group * filters_ + filter,
            std::min(tile_filters_, filters_ - filter)};
  }

  const std::int64_t* sum(const Tile& tile, std::int64_t share, const std::int16_t* x,
                          const std::int16_t* dy, void* workspace, int thread) const {
    auto* const patches = buffers_.get<std::int16_t>(workspace, thread, patches_);
    auto* const steps = buffers_.get<std::int16_t>(workspace, thread, steps_);
    auto* const high_bytes = buffers_.get<std::uint8_t>(workspace, thread, high_bytes_);
    const std::int64_t step_depth = gemm::step_depth(operands_);
    auto* const sums = buffers_.get<std::int64_t>(workspace, thread, sums_);
    const std::int64_t begin = pixels_ * share / shares_;
    const std::int64_t end = pixels_ * (share + 1) / shares_;
    for (std::int64_t first = begin; first < end; first += tile_pixels_) {
      const std::int64_t pixels = std::min(tile_pixels_, end - first);
      for (std::int64_t done = 0; done < pixels; done += gathered_pixels) {
        const std::int64_t count = std::min(gathered_pixels, pixels - done);
        gather_patches(shape_, {channels_, shape_.c}, x + tile.group * channels_,
                       {first + done, count, tile.first_row, tile.rows}, patches, tile_rows_);
        // The last step may be filled up with stale pixels, but dy has zeros there.
        const std::int64_t at = done * tile_rows_;
        for (std::int64_t i = 0; i < count * tile_rows_; i += step_depth * tile_rows_) {
          gemm::interleave(operands_, patches + i, tile_rows_, tile.rows, steps + at + i);
          gemm::take_high_bytes(operands_, steps + at + i, step_depth * tile.rows,
                                high_bytes + at + i);
        }
      }
      const gemm::Right gradients{operands_, buffers_.get<std::byte>(workspace, thread, gradients_),
                                  pixels, tile.filters};
      gemm::pack(dy + first * shape_.k + tile.first_filter, shape_.k, gradients);
      gemm::multiply(
          {steps, high_bytes, tile.rows, step_depth, step_depth * tile_rows_}, gradients,
          {0, pixels, 0, tile.filters}, {sums, tile.filters, first > begin},
          {dy + (first + pixels) * shape_.k, tile.filters == shape_.k ? 2 * pixels * shape_.k : 0});
    }
    return sums;
  }

  void narrow(const Tile& tile, const std::int64_t* sums, std::int16_t* dw) const {
    std::array<std::int16_t, most_filters> mantissas;
    for (std::int64_t row = tile.first_row; row < tile.first_row + tile.rows;
         ++row, sums += tile.filters) {
      gemm::narrow(sums, 1, tile.filters, shift_, mantissas.data(), 0);
      std::int16_t* const out =
          dw + tile.first_filter * rows_ + row % channels_ * shape_.taps() + row / channels_;
      for (std::int64_t k = 0; k < tile.filters; ++k) {
        out[k * rows_] = mantissas[k];
      }
    }
  }

  ConvShape shape_;
  int shift_;
  gemm::Operands operands_;
  std::int64_t channels_;  ///< Of one group, like the next two.
  std::int64_t filters_;
  std::int64_t rows_;
  std::int64_t pixels_;
  std::int64_t tile_rows_;
  std::int64_t tile_filters_;
  std::int64_t tile_pixels_;
  std::int64_t tiles_;
  std::int64_t shares_;
  TileBuffers buffers_;
  std::int64_t patches_;
  std::int64_t steps_;
  std::int64_t high_bytes_;
  std::int64_t gradients_;
  std::int64_t sums_;
};

}  // namespace

std::unique_ptr<IntConv> make_s16_backward_weights(const ConvShape& shape, int shift,
                                                   DotStep step) {
  return std::make_unique<BackwardWeights>(shape, shift, step);
}

}  // namespace opscope::cpu
