// The weights are packed in panels of a few vectors' worth of outputs, and each panel in blocks of
// 32 terms, in the weights' own format. One row of x is multiplied straight from the blocks. For
// more rows, a chunk of the panel is widened to f32 once, and then serves them all.

#include "kernels/cpu/transformer/transformer.h"

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/transformer/row_bands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/linear.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/panel_blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// A chunk's terms, and the rows of x whose sums are kept at a time.
constexpr std::int64_t chunk_terms = 128;
constexpr std::int64_t most_rows = 192;
/// The panels that a single row of x meets at once, with `Streams::several`.
constexpr std::int64_t streamed_panels = 6;

namespace {

/// The rows of x that are widened at a time. They lie chunk after chunk, each with all of the rows.
struct Slab {
  const float* x;
  std::int64_t first;
  std::int64_t rows;

  const float* at(std::int64_t row, std::int64_t term) const {
    return x + (term / chunk_terms * rows + row - first) * chunk_terms + term % chunk_terms;
  }
};

/// The first block of a panel of an expert's.
template <class Block>
const Block* blocks_of(const LinearShape& shape, const FloatTensors& tensors, std::int64_t expert,
                       std::int64_t panel) {
  return static_cast<const Block*>(tensors.second) +
         (expert * divide_up(shape.n, panel_width) + panel) * divide_up(shape.k, run_weights);
}

/// Takes `Panels` at a time while they last, and returns the next one.
template <std::int64_t Panels, class Block>
std::int64_t multiply_one_row(const Slab& slab, std::int64_t row, const Block* blocks,
                              std::int64_t count, std::int64_t panel, std::int64_t end,
                              float* sums) {
  constexpr std::int64_t vectors = Panels * panel_vectors;
  for (; panel + Panels <= end; panel += Panels) {
    float* const totals = sums + panel * panel_width;
    std::fill_n(totals, vectors * lanes, 0.0F);
    for (std::int64_t i = 0; i < count; ++i) {
      const Block* const first = blocks + panel * count + i;
      const float* const terms = slab.at(row, i * run_weights);
      std::array<Floats, vectors> parts;
      parts.fill(splat(0));
      for (std::int64_t j = 0; j < half_block; ++j) {
        if constexpr (Panels == 1) {
          constexpr std::int64_t share = divide_up(sizeof(Block), half_block);
          prefetch_stream<share>(reinterpret_cast<const char*>(first) + j * share);
        }
#pragma GCC unroll 24
        for (std::int64_t v = 0; v < vectors; ++v) {
          const auto [low, high] =
              first[v / panel_vectors * count].pair(j, v % panel_vectors * lanes);
          parts[v] = hn::MulAdd(splat(terms[j]), low, parts[v]);
          parts[v] = hn::MulAdd(splat(terms[half_block + j]), high, parts[v]);
        }
      }
#pragma GCC unroll 24
      for (std::int64_t v = 0; v < vectors; ++v) {
        const Floats scale = first[v / panel_vectors * count].scale(v % panel_vectors * lanes);
        store_floats(hn::MulAdd(parts[v], scale, load_floats(totals + v * lanes)),
                     totals + v * lanes);
      }
    }
  }
  return panel;
}

template <class Block>
void widen_blocks(const Block* blocks, std::int64_t count, float* panel) {
  for (const Block* block = blocks; block < blocks + count; ++block) {
    for (std::int64_t j = 0; j < half_block; ++j, panel += panel_width) {
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < panel_width; at += lanes) {
        const auto [low, high] = block->pair(j, at);
        store_floats(hn::Mul(low, block->scale(at)), panel + at);
        store_floats(hn::Mul(high, block->scale(at)), panel + half_block * panel_width + at);
      }
    }
    panel += half_block * panel_width;
  }
}

/// The sums of one panel for a band of rows.
void multiply_panel(const LinearShape& shape, const FloatTensors& tensors, const Slab& slab,
                    const RowBand& band, std::int64_t panel, float* widened, float* sums) {
  std::array<float, panel_width> ones;
  ones.fill(1);
  visit_block(shape, tensors.dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    const auto* blocks = blocks_of<Block>(shape, tensors, band.expert, panel);
    for (std::int64_t term = 0; term < shape.k; term += chunk_terms) {
      const std::int64_t depth = std::min(chunk_terms, shape.k - term);
      const std::int64_t taken = divide_up(depth, run_weights);
      widen_blocks(blocks, taken, widened);
      blocks += taken;
      const StridedMatrix chunk{slab.at(band.first, term), chunk_terms, 1};
      multiply_by_panel({chunk, widened, depth, sums, term > 0 ? ones.data() : nullptr}, band.rows,
                        blocks, taken * sizeof(Block));
    }
  });
}

/// `sums` holds `rows` rows of `width`, which begin at that row and column of the output.
void store_outputs(const LinearShape& shape, const FloatTensors& tensors, const float* sums,
                   std::int64_t rows, std::int64_t width, std::int64_t row, std::int64_t column) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t i = 0; i < rows; ++i) {
      convert_floats(sums + i * width, std::min(width, shape.n - column),
                     static_cast<T*>(tensors.output) + (row + i) * shape.n + column);
    }
  });
}

}  // namespace

std::int64_t linear_panel_width() {
  return panel_width;
}

std::int64_t packed_run_bytes(const LinearShape& shape, Dtype dtype) {
  std::int64_t bytes = 0;
  visit_block(shape, dtype, [&]<class Block>(std::type_identity<Block>) { bytes = sizeof(Block); });
  return bytes;
}

/// Panels count through all experts.
void pack_panel(const LinearShape& shape, Dtype dtype, const void* w, std::int64_t panel,
                void* packed) {
  const std::int64_t count = divide_up(shape.k, run_weights);
  const std::int64_t row_bytes =
      shape.weights == WeightFormat::plain
          ? shape.k * size_of(dtype)
          : shape.k / block_length(shape.weights) * block_bytes(shape.weights);
  const std::int64_t panels = divide_up(shape.n, panel_width);
  const std::int64_t first = panel % panels * panel_width;
  const auto* const rows =
      static_cast<const std::uint8_t*>(w) + (panel / panels * shape.n + first) * row_bytes;
  visit_block(shape, dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    for (std::int64_t i = 0; i < count; ++i) {
      Block& block = static_cast<Block*>(packed)[panel * count + i] = Block{};
      for (std::int64_t output = 0; output < std::min(panel_width, shape.n - first); ++output) {
        block.set(output, rows + output * row_bytes, i * run_weights,
                  std::min(run_weights, shape.k - i * run_weights));
      }
    }
  });
}

/// Makes the rows [begin, end) of a slab. Zeros follow the last term.
void widen_rows(const LinearShape& shape, const FloatTensors& tensors, const RowBand& slab,
                std::int64_t begin, std::int64_t end, float* x) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t row = begin; row < end; ++row) {
      const T* const from = static_cast<const T*>(tensors.first) + (slab.first + row) * shape.k;
      for (std::int64_t term = 0; term < shape.k; term += chunk_terms) {
        const std::int64_t depth = std::min(chunk_terms, shape.k - term);
        float* const chunk = x + term * slab.rows + row * chunk_terms;
        convert_floats(from + term, depth, chunk);
        std::fill(chunk + depth, chunk + chunk_terms, 0.0F);
      }
    }
  });
}

/// For a band of one row, and at most `streamed_panels`.
void stream_panels(const LinearShape& shape, Streams streams, const FloatTensors& tensors,
                   const RowBand& slab, const float* x, const RowBand& band, std::int64_t begin,
                   std::int64_t end) {
  const std::int64_t count = divide_up(shape.k, run_weights);
  const Slab widened{x, slab.first, slab.rows};
  std::array<float, streamed_panels * panel_width> sums;
  visit_block(shape, tensors.dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    const auto* const blocks = blocks_of<Block>(shape, tensors, band.expert, begin);
    const std::int64_t done = multiply_one_row<streamed_panels>(
        widened, band.first, blocks, count, 0, streams == Streams::several ? end - begin : 0,
        sums.data());
    multiply_one_row<1>(widened, band.first, blocks, count, done, end - begin, sums.data());
  });
  store_outputs(shape, tensors, sums.data(), 1, (end - begin) * panel_width, band.first,
                begin * panel_width);
}

void multiply_band(const LinearShape& shape, const FloatTensors& tensors, const RowBand& slab,
                   const float* x, const RowBand& band, std::int64_t panel, float* scratch) {
  float* const sums = scratch + chunk_terms * panel_width;
  multiply_panel(shape, tensors, {x, slab.first, slab.rows}, band, panel, scratch, sums);
  store_outputs(shape, tensors, sums, band.rows, panel_width, band.first, panel * panel_width);
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(linear_panel_width);
HWY_EXPORT(packed_run_bytes);
HWY_EXPORT(pack_panel);
HWY_EXPORT(widen_rows);
HWY_EXPORT(stream_panels);
HWY_EXPORT(multiply_band);

using HWY_NAMESPACE::chunk_terms;
using HWY_NAMESPACE::most_rows;
using HWY_NAMESPACE::streamed_panels;

Linear::Linear(const LinearShape& shape, Dtype dtype, Streams streams)
    : shape_(shape),
      dtype_(dtype),
      streams_(streams),
      panel_width_(HWY_DYNAMIC_DISPATCH(linear_panel_width)()),
      slab_(choose_slab()),
      threads_(static_cast<int>(std::min<std::int64_t>(
          threads_for(shape.n * shape.k * std::min<std::int64_t>(shape.m, 64)),
          shape.busy_experts() * panels()))) {}

std::int64_t Linear::panels() const {
  return divide_up(shape_.n, panel_width_);
}

/// So many that they take at most three quarters of the tensors' size. Experts have their own rows,
/// which are best widened just before they are used.
std::int64_t Linear::choose_slab() const {
  const std::int64_t bytes = shape_.m * (shape_.k + shape_.n) * size_of(dtype_) + packed_bytes();
  const std::int64_t rows = bytes / 4 * 3 / (round_up(shape_.k, chunk_terms) * size_of(Dtype::f32));
  const std::int64_t share = divide_up(shape_.m, shape_.experts);
  if (shape_.experts > 1 && share <= rows) {
    return std::min(share * std::max<std::int64_t>(std::min(rows, most_rows) / share, 1), shape_.m);
  }
  return even_part(shape_.m, std::max<std::int64_t>(rows, 1), 1);
}

std::int64_t Linear::x_floats() const {
  return slab_ * round_up(shape_.k, chunk_terms);
}

std::int64_t Linear::floats_of_a_thread() const {
  return (chunk_terms + std::min(slab_, most_rows)) * panel_width_;
}

std::int64_t Linear::packed_bytes() const {
  return shape_.busy_experts() * panels() * divide_up(shape_.k, run_weights) *
         HWY_DYNAMIC_DISPATCH(packed_run_bytes)(shape_, dtype_);
}

std::int64_t Linear::workspace_bytes() const {
  return (x_floats() + threads_ * floats_of_a_thread()) * size_of(Dtype::f32);
}

void Linear::pack(const void* w, void* packed) const {
  share_out(shape_.busy_experts() * panels(), 1, threads_,
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              for (std::int64_t panel = begin; panel < end; ++panel) {
                HWY_DYNAMIC_DISPATCH(pack_panel)(shape_, dtype_, w, panel, packed);
              }
            });
}

void Linear::run(const FloatTensors& tensors, void* workspace) const {
  for (std::int64_t row = 0; row < shape_.m; row += slab_) {
    run_slab(row, std::min(slab_, shape_.m - row), tensors, static_cast<float*>(workspace));
  }
}

void Linear::run_slab(std::int64_t first, std::int64_t rows, const FloatTensors& tensors,
                      float* x) const {
  const RowBand slab{shape_.expert_of(first), first, rows};
  share_out(rows, 1, threads_for(x_floats() * size_of(Dtype::f32) / 2),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(widen_rows)(shape_, tensors, slab, begin, end, x);
            });
  const std::vector<RowBand> bands =
      row_bands(shape_, first, first + rows, most_rows, HWY_NAMESPACE::panel_tile_rows);
  if (std::ssize(bands) == rows) {
    const std::int64_t step = std::min(streamed_panels, divide_up(rows * panels(), threads_));
    const std::int64_t across = divide_up(panels(), step);
    run_jobs(rows * across, threads_, [&](int /*thread*/, std::int64_t job) {
      const std::int64_t panel = job % across * step;
      HWY_DYNAMIC_DISPATCH(stream_panels)(shape_, streams_, tensors, slab, x, bands[job / across],
                                          panel, std::min(panel + step, panels()));
    });
    return;
  }
  run_jobs(std::ssize(bands) * panels(), threads_, [&](int thread, std::int64_t job) {
    HWY_DYNAMIC_DISPATCH(multiply_band)(shape_, tensors, slab, x, bands[job / panels()],
                                        job % panels(),
                                        x + x_floats() + thread * floats_of_a_thread());
  });
}

}  // namespace opscope::cpu
#endif
