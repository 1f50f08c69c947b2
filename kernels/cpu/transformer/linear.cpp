// The weights are packed in panels of a few vectors' worth of outputs, and each panel in blocks of
// 32 terms, in the weights' own format. One row of x is multiplied straight from the blocks. For
// more rows, a chunk of the panel is widened to f32 once, and then serves them all.

#include "kernels/cpu/transformer/transformer.h"

#include <cstring>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/linear.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// A chunk's terms, and the rows of x whose sums are kept at a time.
constexpr std::int64_t chunk_terms = 128;
constexpr std::int64_t most_rows = 192;
/// The panels that a single row of x meets at once.
constexpr std::int64_t streamed_panels = 6;

namespace {

constexpr std::int64_t half_block = block_weights / 2;

// Each block gives one vector of outputs' terms j and j + 16 together, before their scale.
struct TermPair {
  Floats low;
  Floats high;
};

template <class T>
struct PlainBlock {
  std::array<T, block_weights * panel_width> terms;

  /// From `count` weights of one output.
  void set(std::int64_t output, const std::uint8_t* weights, std::int64_t count) {
    for (std::int64_t j = 0; j < count; ++j) {
      std::memcpy(&terms[(j % half_block * 2 + j / half_block) * panel_width + output],
                  weights + j * sizeof(T), sizeof(T));
    }
  }
  HWY_INLINE TermPair pair(std::int64_t j, std::int64_t at) const {
    const T* const low = terms.data() + 2 * j * panel_width + at;
    return {load_floats(low), load_floats(low + panel_width)};
  }
  HWY_INLINE Floats scale(std::int64_t /*at*/) const { return splat(1); }
};

template <WeightFormat Format>
struct CodedBlock {
  static constexpr bool is_wide = Format == WeightFormat::q8_0;
  using Code = std::conditional_t<is_wide, std::int8_t, std::uint8_t>;

  std::array<Half, panel_width> scales;
  std::array<Code, (is_wide ? block_weights : half_block) * panel_width> codes;

  void set(std::int64_t output, const std::uint8_t* block, std::int64_t /*count*/) {
    std::memcpy(&scales[output], block, block_scale_bytes);
    for (std::int64_t j = 0; j < (is_wide ? block_weights : half_block); ++j) {
      const std::int64_t place = is_wide ? j % half_block * 2 + j / half_block : j;
      codes[place * panel_width + output] = static_cast<Code>(block[block_scale_bytes + j]);
    }
  }
  HWY_INLINE Ints codes_at(std::int64_t place) const {
    return hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<Code, IntTag>(), codes.data() + place));
  }
  HWY_INLINE TermPair pair(std::int64_t j, std::int64_t at) const {
    const FloatTag d;
    if constexpr (is_wide) {
      return {hn::ConvertTo(d, codes_at(2 * j * panel_width + at)),
              hn::ConvertTo(d, codes_at((2 * j + 1) * panel_width + at))};
    } else {
      const Ints both = codes_at(j * panel_width + at);
      const Ints eight = hn::Set(IntTag(), 8);
      return {hn::ConvertTo(d, hn::Sub(hn::And(both, hn::Set(IntTag(), 15)), eight)),
              hn::ConvertTo(d, hn::Sub(hn::ShiftRight<4>(both), eight))};
    }
  }
  HWY_INLINE Floats scale(std::int64_t at) const { return load_floats(scales.data() + at); }
};

template <class Visitor>
HWY_INLINE void visit_block(const LinearShape& shape, Dtype dtype, const Visitor& visitor) {
  if (shape.weights == WeightFormat::q8_0) {
    visitor(std::type_identity<CodedBlock<WeightFormat::q8_0>>{});
  } else if (shape.weights == WeightFormat::q4_0) {
    visitor(std::type_identity<CodedBlock<WeightFormat::q4_0>>{});
  } else {
    visit_float(dtype, [&]<class T>(std::type_identity<T>)
                           HWY_ATTR { visitor(std::type_identity<PlainBlock<T>>{}); });
  }
}

/// Takes `Panels` at a time while they last, since one core reads memory faster in several streams
/// than in one. Returns the next panel.
template <std::int64_t Panels, class Block>
std::int64_t multiply_one_row(const float* x, const Block* blocks, std::int64_t count,
                              std::int64_t panel, std::int64_t end, float* sums) {
  constexpr std::int64_t vectors = Panels * panel_vectors;
  for (; panel + Panels <= end; panel += Panels) {
    float* const totals = sums + panel * panel_width;
    std::fill_n(totals, vectors * lanes, 0.0F);
    for (std::int64_t i = 0; i < count; ++i) {
      const Block* const first = blocks + panel * count + i;
      const float* const terms = x + i * block_weights;
      std::array<Floats, vectors> parts;
      parts.fill(splat(0));
      for (std::int64_t j = 0; j < half_block; ++j) {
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

/// The sums of one panel for `rows` rows of x from `first_row` on.
void multiply_panel(const LinearShape& shape, const FloatTensors& tensors, const float* x,
                    std::int64_t panel, std::int64_t first_row, std::int64_t rows, float* widened,
                    float* sums) {
  const std::int64_t count = divide_up(shape.k, block_weights);
  std::array<float, panel_width> ones;
  ones.fill(1);
  visit_block(shape, tensors.dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    const Block* blocks = static_cast<const Block*>(tensors.second) + panel * count;
    for (std::int64_t term = 0; term < shape.k; term += chunk_terms) {
      const std::int64_t depth = std::min(chunk_terms, shape.k - term);
      const std::int64_t taken = divide_up(depth, block_weights);
      widen_blocks(blocks, taken, widened);
      blocks += taken;
      const StridedMatrix chunk{x + term * shape.m + first_row * chunk_terms, chunk_terms, 1};
      multiply_by_panel({chunk, widened, depth, sums, term > 0 ? ones.data() : nullptr}, rows,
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

void pack_panel(const LinearShape& shape, Dtype dtype, const void* w, std::int64_t panel,
                void* packed) {
  const bool is_plain = shape.weights == WeightFormat::plain;
  const std::int64_t count = divide_up(shape.k, block_weights);
  const std::int64_t bytes = is_plain ? block_weights * size_of(dtype) : block_bytes(shape.weights);
  const std::int64_t row_bytes = is_plain ? shape.k * size_of(dtype) : count * bytes;
  const std::int64_t outputs = std::min(panel_width, shape.n - panel * panel_width);
  const auto* const rows = static_cast<const std::uint8_t*>(w) + panel * panel_width * row_bytes;
  visit_block(shape, dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    for (std::int64_t i = 0; i < count; ++i) {
      Block& block = static_cast<Block*>(packed)[panel * count + i] = Block{};
      for (std::int64_t output = 0; output < outputs; ++output) {
        block.set(output, rows + output * row_bytes + i * bytes,
                  std::min(block_weights, shape.k - i * block_weights));
      }
    }
  });
}

/// Into f32, chunk after chunk, each with all of the rows. Zeros follow the last term.
void widen_rows(const LinearShape& shape, const FloatTensors& tensors, std::int64_t begin,
                std::int64_t end, float* x) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t term = 0; term < shape.k; term += chunk_terms) {
        const std::int64_t depth = std::min(chunk_terms, shape.k - term);
        float* const chunk = x + term * shape.m + row * chunk_terms;
        convert_floats(static_cast<const T*>(tensors.first) + row * shape.k + term, depth, chunk);
        std::fill(chunk + depth, chunk + chunk_terms, 0.0F);
      }
    }
  });
}

/// For an x of one row, and at most `streamed_panels`.
void stream_panels(const LinearShape& shape, const FloatTensors& tensors, const float* x,
                   std::int64_t begin, std::int64_t end) {
  const std::int64_t count = divide_up(shape.k, block_weights);
  std::array<float, streamed_panels * panel_width> sums;
  visit_block(shape, tensors.dtype, [&]<class Block>(std::type_identity<Block>) HWY_ATTR {
    const Block* const blocks = static_cast<const Block*>(tensors.second) + begin * count;
    const std::int64_t done =
        multiply_one_row<streamed_panels>(x, blocks, count, 0, end - begin, sums.data());
    multiply_one_row<1>(x, blocks, count, done, end - begin, sums.data());
  });
  store_outputs(shape, tensors, sums.data(), 1, (end - begin) * panel_width, 0,
                begin * panel_width);
}

void multiply_band(const LinearShape& shape, const FloatTensors& tensors, const float* x,
                   std::int64_t panel, std::int64_t first_row, std::int64_t rows, float* scratch) {
  float* const sums = scratch + chunk_terms * panel_width;
  multiply_panel(shape, tensors, x, panel, first_row, rows, scratch, sums);
  store_outputs(shape, tensors, sums, rows, panel_width, first_row, panel * panel_width);
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(linear_panel_width);
HWY_EXPORT(pack_panel);
HWY_EXPORT(widen_rows);
HWY_EXPORT(stream_panels);
HWY_EXPORT(multiply_band);

using HWY_NAMESPACE::chunk_terms;
using HWY_NAMESPACE::most_rows;
using HWY_NAMESPACE::streamed_panels;

Linear::Linear(const LinearShape& shape, Dtype dtype)
    : shape_(shape),
      dtype_(dtype),
      panel_width_(HWY_DYNAMIC_DISPATCH(linear_panel_width)()),
      slab_(choose_slab()),
      threads_(static_cast<int>(std::min<std::int64_t>(
          threads_for(shape.n * shape.k * std::min<std::int64_t>(shape.m, 64)), panels()))) {}

std::int64_t Linear::panels() const {
  return divide_up(shape_.n, panel_width_);
}

/// So many that they take at most three quarters of the tensors' size.
std::int64_t Linear::choose_slab() const {
  const std::int64_t bytes = shape_.m * (shape_.k + shape_.n) * size_of(dtype_) + packed_bytes();
  const std::int64_t rows = bytes / 4 * 3 / (round_up(shape_.k, chunk_terms) * size_of(Dtype::f32));
  return even_part(shape_.m, std::max<std::int64_t>(rows, 1), 1);
}

std::int64_t Linear::x_floats() const {
  return slab_ * round_up(shape_.k, chunk_terms);
}

std::int64_t Linear::floats_of_a_thread() const {
  return (chunk_terms + std::min(slab_, most_rows)) * panel_width_;
}

std::int64_t Linear::packed_bytes() const {
  const bool is_plain = shape_.weights == WeightFormat::plain;
  return panels() * panel_width_ * divide_up(shape_.k, block_weights) *
         (is_plain ? block_weights * size_of(dtype_) : block_bytes(shape_.weights));
}

std::int64_t Linear::workspace_bytes() const {
  return (x_floats() + threads_ * floats_of_a_thread()) * size_of(Dtype::f32);
}

void Linear::pack(const void* w, void* packed) const {
  share_out(panels(), 1, threads_, [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t panel = begin; panel < end; ++panel) {
      HWY_DYNAMIC_DISPATCH(pack_panel)(shape_, dtype_, w, panel, packed);
    }
  });
}

void Linear::run(const FloatTensors& tensors, void* workspace) const {
  for (std::int64_t row = 0; row < shape_.m; row += slab_) {
    FloatTensors part = tensors;
    part.first = static_cast<const std::byte*>(tensors.first) + row * shape_.k * size_of(dtype_);
    part.output = static_cast<std::byte*>(tensors.output) + row * shape_.n * size_of(dtype_);
    run_slab({std::min(slab_, shape_.m - row), shape_.n, shape_.k, shape_.weights}, part,
             static_cast<float*>(workspace));
  }
}

void Linear::run_slab(const LinearShape& slab, const FloatTensors& tensors, float* x) const {
  share_out(slab.m, 1, threads_for(x_floats() * size_of(Dtype::f32) / 2),
            [&](int /*thread*/, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(widen_rows)(slab, tensors, begin, end, x);
            });
  if (slab.m == 1) {
    const std::int64_t step = std::min(streamed_panels, divide_up(panels(), threads_));
    run_jobs(divide_up(panels(), step), threads_, [&](int /*thread*/, std::int64_t job) {
      HWY_DYNAMIC_DISPATCH(stream_panels)(slab, tensors, x, job * step,
                                          std::min((job + 1) * step, panels()));
    });
    return;
  }
  const std::int64_t band = even_part(slab.m, most_rows, HWY_NAMESPACE::panel_tile_rows);
  run_jobs(divide_up(slab.m, band) * panels(), threads_, [&](int thread, std::int64_t job) {
    const std::int64_t row = job / panels() * band;
    HWY_DYNAMIC_DISPATCH(multiply_band)(slab, tensors, x, job % panels(), row,
                                        std::min(band, slab.m - row),
                                        x + x_floats() + thread * floats_of_a_thread());
  });
}

}  // namespace opscope::cpu
#endif
