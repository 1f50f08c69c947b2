#include <utility>

#include "kernels/cuda/convolution/mma_packing.h"

namespace opscope::cuda::mma {
namespace {

// Two threads write a sector of a row, and a warp reads from 16 neighbouring rows.
constexpr unsigned packed_together = block_size / 2;
constexpr unsigned packed_rows = 4 * packed_together;

/// Writes rows by groups by columns, with zeros after a group's columns up to a whole run.
template <class T>
__global__ void pack_runs(MatrixView view, unsigned runs, std::int64_t jobs, Divisor pairs,
                          const T* __restrict__ from, T* __restrict__ to) {
  constexpr int length = widest<T>;
  for (std::int64_t job = Block::first(); job < jobs; job += Block::count()) {
    const auto [band, pair] = pairs.split(job);
    const unsigned flat_run = 2 * static_cast<unsigned>(pair) + threadIdx.x % 2;
    const unsigned group = flat_run / runs;
    const unsigned column = flat_run % runs * length;
    std::array<Spot, length> columns;
#pragma unroll
    for (int k = 0; k < length; ++k) {
      columns[k] = view.column_spots[column + k] + view.group_spot(group);
    }
#pragma unroll
    for (unsigned i = 0; i < packed_rows; i += packed_together) {
      const unsigned row = static_cast<unsigned>(band) * packed_rows + i + threadIdx.x / 2;
      if (row < view.rows && group < view.groups) {
        const Spot down = view.row_spots[row];
        Pack<T, length> run;
#pragma unroll
        for (int k = 0; k < length; ++k) {
          const Spot spot = down + columns[k];
          run[k] = column + k < view.columns && view.contains(spot) ? from[spot.offset] : T{};
        }
        run.store(to + (std::int64_t{row} * view.groups * runs + flat_run) * length);
      }
    }
  }
}

template <class T>
void start_packing(const Queue& queue, const MatrixView& view, const void* from, void* to) {
  const std::int64_t runs = divide_up(view.columns, widest<T>);
  const std::int64_t pairs = divide_up(view.groups * runs, 2);
  const std::int64_t jobs = divide_up(view.rows, packed_rows) * pairs;
  launch(queue, jobs, pack_runs<T>, view, static_cast<unsigned>(runs), jobs, Divisor(pairs),
         static_cast<const T*>(from), static_cast<T*>(to));
}

}  // namespace

std::int64_t Budget::reserve(std::int64_t bytes) {
  require(round_up(bytes, 256) <= bytes_left() && bytes < view_limit * run_bytes);
  return std::exchange(bytes_, bytes_ + round_up(bytes, 256));
}

MatrixView Budget::view(const TensorOrder& order, const Walks& walks, bool images_inside) {
  const MatrixView view(order, walks, images_inside);
  require(view.fits);
  return view;
}

Operand::Operand(Budget& budget, Dtype dtype, const TensorOrder& given, const Walks& walks)
    : dtype_(dtype),
      view_(budget.view(given, walks)),
      order_{given.images, given.groups, runs_for(view_.columns, dtype)} {
  if (view_.fits && (!given.channels_last || given.channels * size_of(dtype) % run_bytes != 0)) {
    start_ = budget.reserve(view_.rows * given.groups * order_.channels * run_bytes);
  }
}

const void* Operand::prepare(const Queue& queue, const void* data, void* workspace) const {
  if (!start_) {
    return data;
  }
  void* const packed = part_of(workspace, *start_);
  (dtype_ == Dtype::s8 ? start_packing<std::int8_t> : start_packing<std::int16_t>)(queue, view_,
                                                                                   data, packed);
  return packed;
}

}  // namespace opscope::cuda::mma
