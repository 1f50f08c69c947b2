#include <cmath>

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/linear/linear.h"
#include "kernels/weight_blocks.h"

namespace opscope::cuda {
namespace {

static_assert(run_weights == warp_size, "a lane takes one weight of each run");

/// The rows of x that share one reading of the weights.
constexpr int rows_at_once = 8;

__device__ float half_at(const std::uint8_t* place) {
  return to_float(*reinterpret_cast<const __half*>(place));
}

/// Element `place` of w.
template <class T, WeightFormat Format>
__device__ float weight_at(const void* w, std::int64_t place) {
  if constexpr (Format == WeightFormat::plain) {
    return to_float(static_cast<const T*>(w)[place]);
  } else {
    const std::uint8_t* const block =
        static_cast<const std::uint8_t*>(w) + place / block_length(Format) * block_bytes(Format);
    const auto i = static_cast<int>(place % block_length(Format));
    const int code = block_code<Format>(block, i) - zero_code(Format);
    if constexpr (Format == WeightFormat::mxfp4) {
      return std::bit_cast<float>(std::uint32_t{block[0]} << 23U) * 0.5F *
             static_cast<float>(doubled_mxfp4(code));
    } else if constexpr (Format == WeightFormat::q4_k) {
      const RunFactors small = run_factors(Format, block, i / 32);
      return fmaf(half_at(block), static_cast<float>(small.first * code),
                  -half_at(block + minimum_scale_place) * static_cast<float>(small.second));
    } else if constexpr (Format == WeightFormat::q6_k) {
      const RunFactors small = run_factors(Format, block, i / 32);
      return half_at(block + scale_place(Format)) *
             static_cast<float>((i % 32 < 16 ? small.first : small.second) * code);
    } else {
      return half_at(block) * static_cast<float>(code);
    }
  }
}

/// How warps share out the work: by expert, then by a few of its rows of x, then by a row of its w.
struct PlainGrid {
  Divisor by_n;
  Divisor by_row_tiles;
  std::int64_t tiles;
  std::int64_t least_rows;      ///< Of an expert.
  std::int64_t busier_experts;  ///< Those that have one more.

  __device__ std::int64_t first_row_of(std::int64_t expert) const {
    return expert * least_rows + (expert < busier_experts ? expert : busier_experts);
  }
};

template <class T, WeightFormat Format>
__global__ void multiply_rows(LinearShape shape, PlainGrid grid, const T* x, const void* w, T* y) {
  for (std::int64_t tile = Warp::first(); tile < grid.tiles; tile += Warp::count()) {
    const Divisor::Parts place = grid.by_n.split(tile);
    const auto [expert, row_tile] = grid.by_row_tiles.split(place.quotient);
    const std::int64_t first = grid.first_row_of(expert) + row_tile * rows_at_once;
    const int rows = at_most(rows_at_once, grid.first_row_of(expert + 1) - first);
    const std::int64_t start = (expert * shape.n + place.remainder) * shape.k;
    std::array<float, rows_at_once> sums{};
    for (std::int64_t i = Warp::lane(); i < shape.k; i += warp_size) {
      const float weight = weight_at<T, Format>(w, start + i);
#pragma unroll
      for (int row = 0; row < rows_at_once; ++row) {
        if (row < rows) {
          sums[row] = fmaf(to_float(x[(first + row) * shape.k + i]), weight, sums[row]);
        }
      }
    }
#pragma unroll
    for (int row = 0; row < rows_at_once; ++row) {
      if (row < rows) {
        const float sum = Warp::reduce(sums[row], Sum());
        if (Warp::lane() == 0) {
          y[(first + row) * shape.n + place.remainder] = T(sum);
        }
      }
    }
  }
}

}  // namespace

Candidate plain_linear(const Queue& queue, const LinearShape& shape, Dtype dtype) {
  const std::int64_t row_tiles = divide_up(shape.first_row_of(1), std::int64_t{rows_at_once});
  const PlainGrid grid{Divisor(shape.n), Divisor(row_tiles),
                       shape.busy_experts() * row_tiles * shape.n, shape.m / shape.experts,
                       shape.m % shape.experts};
  return {"plain", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              auto* kernel = multiply_rows<T, WeightFormat::plain>;
              if (shape.weights != WeightFormat::plain) {
                visit_block_format(shape.weights, [&]<WeightFormat Format>() {
                  kernel = multiply_rows<T, Format>;
                });
              }
              launch(queue, Warp::blocks_for(grid.tiles), kernel, shape, grid, on.input<T>(0),
                     on.inputs[1], on.output_as<T>());
            });
          }};
}

}  // namespace opscope::cuda
