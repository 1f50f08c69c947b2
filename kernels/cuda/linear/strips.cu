#include "kernels/cuda/linear/linear.h"
#include "kernels/cuda/linear/panel_sums.h"

// Weights in blocks times a few rows of x. The time is that of reading the weights, so they go from
// memory straight to registers.
namespace opscope::cuda {
namespace {

/// Adds up the warps' sums, and writes those within y.
template <int Strips, int Bands, class T>
__device__ void join_warps(const LinearShape& shape, const PanelSums<Strips, Bands>& sums,
                           std::int64_t first_column, T* y) {
  constexpr int columns = Strips * mma_rows;
  using Part = std::array<std::array<float, columns + 1>, std::size_t{Bands} * mma_columns>;
  __shared__ std::array<Part, Warp::per_block> parts;
#pragma unroll
  for (int i = 0; i < Strips * Bands * 4; ++i) {
    const int strip = i / 4 / Bands;
    const int band = i / 4 % Bands;
    parts[Block::lane() / warp_size][band * mma_columns + 2 * mma_member() + i % 2]
         [strip * mma_rows + 2 * mma_group() + i / 2 % 2] = sums[strip][band][i % 4];
  }
  __syncthreads();
  const std::int64_t column = first_column + Team<columns>::lane();
  for (int row = Block::lane() / columns; row < shape.m && column < shape.n;
       row += Team<columns>::per_block) {
    float sum = 0;
#pragma unroll
    for (const Part& part : parts) {
      sum += part[row][Team<columns>::lane()];
    }
    y[row * shape.n + column] = T(sum);
  }
}

/// What a lane loads for one panel of each of its strips.
template <class T, WeightFormat Format, int Strips, int Bands>
struct StripStep {
  std::array<PanelShare<Format>, Strips> panels{};
  std::array<std::array<LaneTerms<T>, panel_blocks>, Bands> terms{};

  /// `w` and `x` point at this step in the first strip and row, and `left` terms remain from there.
  __device__ void load(const Panel<Format>* w, const std::array<int, Strips>& strip_starts,
                       const T* x, const std::array<int, Bands>& row_starts, int left) {
#pragma unroll
    for (int strip = 0; strip < Strips; ++strip) {
      if (left > 0) {
        panels[strip] = PanelShare<Format>::template load<true>(w[strip_starts[strip]]);
      }
    }
#pragma unroll
    for (int i = 0; i < Bands * panel_blocks; ++i) {
      const int band = i / panel_blocks;
      if (const int term = i % panel_blocks * run_weights; left > term) {
        terms[band][i % panel_blocks] =
            *reinterpret_cast<const LaneTerms<T>*>(x + row_starts[band] + term);
      }
    }
  }
};

/// A block takes a few strips, and its warps take turns at their panels. In a round, each warp
/// loads `Depth` steps before it uses the first.
template <class T, WeightFormat Format, int Strips, int Bands, int Depth, int Resident>
__global__ void __launch_bounds__(block_size, resident_blocks(Resident))
    multiply_strips(LinearShape shape, const T* x, const Panel<Format>* w, T* y) {
  if (!has_tensor_cores_for<T>()) {
    return;
  }
  const int length = panels_in_a_strip(shape);
  const auto k = static_cast<int>(shape.k);
  const std::int64_t first_strip = block_number() * Strips;
  // A strip or a row that does not exist is the last one again.
  std::array<int, Strips> strip_starts;
#pragma unroll
  for (int strip = 0; strip < Strips; ++strip) {
    strip_starts[strip] = strip > 0 && first_strip + strip < strips_of(shape) ? strip * length : 0;
  }
  std::array<int, Bands> row_starts;
#pragma unroll
  for (int band = 0; band < Bands; ++band) {
    row_starts[band] =
        std::min(band * mma_columns + mma_group(), static_cast<int>(shape.m) - 1) * k +
        mma_member() * lane_terms;
  }
  w += first_strip * length;
  ScaledBlockSums<T, Strips, Bands> sums;
  for (int first = 0; first < length; first += Depth * Warp::per_block) {
    const int own = first + Block::lane() / warp_size;
    std::array<StripStep<T, Format, Strips, Bands>, Depth> steps;
#pragma unroll
    for (int i = 0; i < Depth; ++i) {
      const int further = i * Warp::per_block;
      steps[i].load(w + own + further, strip_starts, x + own * panel_terms + further * panel_terms,
                    row_starts, k - (own + further) * panel_terms);
    }
    start_loads();
    // Without this branch, the compiler starts on the products, and so waits, between the loads.
    if (own >= length) {
      continue;
    }
#pragma unroll
    for (const auto& step : steps) {
#pragma unroll
      for (int block = 0; block < panel_blocks; ++block) {
        sums.add(step.panels, block, [&](int band) { return step.terms[band][block]; });
      }
    }
  }
  join_warps<Strips, Bands>(shape, sums.result(), first_strip * mma_rows, y);
}

template <class T, WeightFormat Format, int Strips, int Bands, int Depth, int Resident>
Candidate in_strips(const Queue& queue, const LinearShape& shape) {
  return {
      "mma-strips:" + std::to_string(Bands * mma_columns) + "x" + std::to_string(Strips * mma_rows),
      0, [=](const Operands& on) {
        launch_grid(queue, {divide_up(strips_of(shape), Strips)},
                    multiply_strips<T, Format, Strips, Bands, Depth, Resident>, shape,
                    on.input<T>(0), static_cast<const Panel<Format>*>(on.packed),
                    on.output_as<T>());
      }};
}

}  // namespace

std::vector<Candidate> linears_in_strips(const Queue& queue, const LinearShape& shape,
                                         Dtype dtype) {
  std::vector<Candidate> found;
  visit_block_types(dtype, shape.weights, [&]<class T, WeightFormat Format>() {
    // Each is as deep as the registers allow.
    constexpr int depth = std::is_same_v<T, float> ? 2 : 4;
    constexpr bool has_nibbles = Format == WeightFormat::q4_0;
    if (shape.m <= mma_columns) {
      found.push_back(in_strips<T, Format, 1, 1, has_nibbles ? 4 : depth, 2>(queue, shape));
      // A second strip shares the loads of x, and doubles the bytes that are on their way.
      found.push_back(in_strips<T, Format, 2, 1, has_nibbles ? depth : 2, 2>(queue, shape));
    } else if (shape.m <= 2 * std::int64_t{mma_columns}) {
      found.push_back(in_strips<T, Format, 2, 2, std::min(depth, 3), 1>(queue, shape));
    }
  });
  return found;
}

}  // namespace opscope::cuda
