#include "kernels/cuda/common/teams.h"
#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/totals.h"

// A team takes a plane, and its members the plane's packs of 16 bytes in turn.
namespace opscope::cuda {
namespace {

constexpr int plane_packs_at_once = 4;
constexpr std::int64_t most_plane_packs = 32;  // For one thread, if its team can grow.
constexpr std::int64_t global_threads = 512;   // That keep a multiprocessor's reads going.

template <class T, bool Max>
__global__ void __launch_bounds__(block_size)
    pool_planes(std::int64_t planes, int packs, Teams teams, PoolScaling scaling,
                const T* __restrict__ x, T* __restrict__ y) {
  constexpr int wide = widest<T>;
  using Rule = Reduction<T, Max>;
  using Sums = Totals<T, Max, wide>;
  for (std::int64_t first = teams.first_of_block(); first < planes; first += teams.count()) {
    // A team past the end takes part in the exchanges, and writes nothing.
    const std::int64_t plane = first + teams.place_in_block();
    const T* const cells = x + (std::min(plane, planes - 1) * packs + teams.lane()) * wide;
    Sums totals;
    add_batches<plane_packs_at_once>(
        totals, (packs - teams.lane() + teams.size() - 1) >> teams.size_log2,
        [&](int i) { return Sums::load(cells + i * teams.size() * wide); });
    auto total = totals[0];
#pragma unroll
    for (int i = 1; i < wide; ++i) {
      total = Rule::combine(total, totals[i]);
    }
    total = teams.reduce(total, [](auto a, auto b) { return Rule::combine(a, b); });
    if (plane < planes && teams.lane() == 0) {
      y[plane] = static_cast<T>(Rule::finish(total, scaling));
    }
  }
}

}  // namespace

bool is_global(const PoolPlan& plan) {
  const PoolShape& shape = plan.shape;
  const std::int64_t cells = shape.height.in * shape.width.in;
  return plan.outputs() == shape.n && cells * size_of(plan.dtype) % 16 == 0 &&
         shape.window(shape.height, 0).cells() * shape.window(shape.width, 0).cells() == cells;
}

void pool_global(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t packs = plan.window_cells() * size_of(plan.dtype) / 16;
  // Eight threads read a line of memory.
  const Teams teams = Teams::smallest([&](std::int64_t size) {
    return 2 * size > packs || (size >= 8 && packs <= most_plane_packs * size &&
                                size * shape.n >= global_threads * queue.multiprocessors);
  });
  const PoolScaling scaling =
      shape.scaling(shape.window(shape.height, 0), shape.window(shape.width, 0));
  visit_pooling(plan.dtype, shape.kind, [&]<class T, bool Max>() {
    launch(queue, teams.blocks_for(shape.n), pool_planes<T, Max>, shape.n, static_cast<int>(packs),
           teams, scaling, static_cast<const T*>(x), static_cast<T*>(y));
  });
}

}  // namespace opscope::cuda
