#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/tensors.h"
#include "kernels/dtype.h"

namespace opscope::cuda {
namespace {

constexpr int tile_side = warp_size;

constexpr std::int64_t tiles_of(const Transposition& shape) {
  return shape.matrices * divide_up(shape.rows, tile_side) * divide_up(shape.columns, tile_side);
}

/// A tile passes through shared memory, so that a warp both reads and writes neighbours.
template <class T>
__global__ void transpose_tiles(Transposition shape, const T* source, T* target) {
  __shared__ std::array<std::array<T, tile_side + 1>, tile_side> tile;
  const std::int64_t across = divide_up(shape.columns, tile_side);
  const std::int64_t down = divide_up(shape.rows, tile_side);
  const int lane = Warp::lane();
  for (std::int64_t job = Block::first(); job < tiles_of(shape); job += Block::count()) {
    const std::int64_t base = job / (across * down) * shape.rows * shape.columns;
    const std::int64_t top = job / across % down * tile_side;
    const std::int64_t left = job % across * tile_side;
    for (int i = Block::lane() / warp_size; i < tile_side; i += Warp::per_block) {
      if (top + i < shape.rows && left + lane < shape.columns) {
        tile[i][lane] = source[base + (top + i) * shape.columns + left + lane];
      }
    }
    __syncthreads();
    for (int i = Block::lane() / warp_size; i < tile_side; i += Warp::per_block) {
      if (top + lane < shape.rows && left + i < shape.columns) {
        target[base + (left + i) * shape.rows + top + lane] = tile[lane][i];
      }
    }
    __syncthreads();
  }
}

}  // namespace

void transpose(const Queue& queue, const Transposition& shape, std::int64_t element_size,
               const void* source, void* target) {
  visit_element_size(element_size, [&]<class T>(std::type_identity<T>) {
    launch(queue, tiles_of(shape), transpose_tiles<T>, shape, static_cast<const T*>(source),
           static_cast<T*>(target));
  });
}

}  // namespace opscope::cuda
