#include <cmath>

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/linear/linear.h"

namespace opscope::cuda {
namespace {

static_assert(block_weights == warp_size, "a lane takes one weight of each block");

/// The rows of x that share one reading of the weights.
constexpr int rows_at_once = 8;

/// Element `place` of w. In blocks, that is the lane's own weight.
template <class T>
__device__ float weight_at(WeightFormat format, const void* w, std::int64_t place) {
  if (format == WeightFormat::plain) {
    return to_float(static_cast<const T*>(w)[place]);
  }
  const std::uint8_t* const block =
      static_cast<const std::uint8_t*>(w) + place / block_weights * block_bytes(format);
  const std::uint8_t* const codes = block + block_scale_bytes;
  constexpr int half = warp_size / 2;
  const int code = format == WeightFormat::q8_0
                       ? (codes[Warp::lane()] ^ 128) - 128
                       : (codes[Warp::lane() % half] >> (Warp::lane() / half * 4) & 15) - 8;
  return to_float(*reinterpret_cast<const __half*>(block)) * static_cast<float>(code);
}

/// A warp takes one row of w and a few rows of x.
template <class T>
__global__ void multiply_rows(LinearShape shape, std::int64_t tiles, Divisor by_n, const T* x,
                              const void* w, T* y) {
  for (std::int64_t tile = Warp::first(); tile < tiles; tile += Warp::count()) {
    const Divisor::Parts place = by_n.split(tile);
    const std::int64_t first = place.quotient * rows_at_once;
    std::array<float, rows_at_once> sums{};
    for (std::int64_t i = Warp::lane(); i < shape.k; i += warp_size) {
      const float weight = weight_at<T>(shape.weights, w, place.remainder * shape.k + i);
#pragma unroll
      for (int row = 0; row < rows_at_once; ++row) {
        if (first + row < shape.m) {
          sums[row] = fmaf(to_float(x[(first + row) * shape.k + i]), weight, sums[row]);
        }
      }
    }
#pragma unroll
    for (int row = 0; row < rows_at_once; ++row) {
      if (first + row < shape.m) {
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
  const std::int64_t tiles = divide_up(shape.m, std::int64_t{rows_at_once}) * shape.n;
  return {"plain", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              launch(queue, Warp::blocks_for(tiles), multiply_rows<T>, shape, tiles,
                     Divisor(shape.n), on.input<T>(0), on.inputs[1], on.output_as<T>());
            });
          }};
}

}  // namespace opscope::cuda
