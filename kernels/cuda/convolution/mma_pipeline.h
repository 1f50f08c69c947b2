#pragma once

#include "kernels/cuda/convolution/mma_sums.h"

// Slices of both operands pass through a ring of stages in shared memory, their bytes unchanged.
namespace opscope::cuda::mma {

/// A run is what one thread copies at a time.
inline constexpr unsigned run_size = sizeof(FourWords);

/// A place counts bytes from the start of the ring.
__device__ inline std::byte* shared_at(unsigned place) {
  return ptx::shared_memory() + place;
}

/// Where a run lies among strips of `Runs` runs. They are shuffled so that the same run of eight
/// neighbouring strips meets every bank once.
template <unsigned Runs>
__device__ unsigned shuffled_place(unsigned strip, unsigned run) {
  return (strip * Runs + (run ^ strip / (8 / Runs) % Runs)) * run_size;
}

/// Sums one or more slices. copy(slice, stage) starts a slice on its way, and read(stage, step)
/// gives a `Step` of one that has arrived. A stage is given by its place.
template <class T, class Shape, class Copy, class Read>
__device__ __forceinline__ Sums<T, Shape> sum_slices(int slices, const Copy& copy,
                                                     const Read& read) {
  constexpr unsigned last_stage = (Shape::stages - 1) * Shape::stage_bytes;
  const auto start = [&](int slice, unsigned stage) {
    if (slice < slices) {
      copy(slice, stage);
    }
    group_copies();
  };
#pragma unroll
  for (int early = 0; early < Shape::stages - 1; ++early) {
    start(early, early * Shape::stage_bytes);
  }
  Sums<T, Shape> sums;
  unsigned stage = 0;
  unsigned free_stage = last_stage;
  int slice = 0;
#pragma unroll 1
  do {
    wait_for_copies<Shape::stages - 2>();
    __syncthreads();
    // The tensor cores get work before the next addresses are found.
    sums.add(read(stage, 0));
    start(slice + Shape::stages - 1, free_stage);
#pragma unroll
    for (int step = 1; step < Shape::slice_runs * widest<T> / 32; ++step) {
      sums.add(read(stage, step));
    }
    free_stage = stage;
    stage = stage == last_stage ? 0 : stage + Shape::stage_bytes;
  } while (++slice < slices);
  return sums;
}

/// A block for each job.
template <class Shape>
Grid grid_of(std::int64_t jobs) {
  return {jobs, Shape::threads, Shape::ring_bytes};
}

}  // namespace opscope::cuda::mma
