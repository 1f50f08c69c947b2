#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/windows.h"

// An item is 16 bytes of an output row, and of a few equal rows below it.
namespace opscope::cuda {
namespace {

constexpr int most_copies = 4;

using RepeatedWords = Pack<unsigned, 4>;

/// Where the bytes of an item come from.
enum class Repetition : std::uint8_t { whole_pack, doubled_bytes, quadrupled_bytes, single_bytes };

struct RepeatGeometry {
  std::int64_t items;
  int channels;
  int in_pitch;
  int out_pitch;
  int copies;           ///< The rows of an item.
  SmallDivisor packs;   ///< In an output row.
  SmallDivisor groups;  ///< Of `copies` rows, from one input row.
  SmallDivisor cell;    ///< The channels again.
  SmallDivisor factor;  ///< Of the width.

  /// The byte of an input row that an output row has at `place`.
  __device__ int source_of(int place) const {
    const auto [column, channel] = cell.split(place);
    return factor.split(column).quotient * channels + channel;
  }
};

template <Repetition From>
__device__ RepeatedWords gather_repeated(const RepeatGeometry& geometry, const std::uint8_t* row,
                                         int pack) {
  const auto* const words = reinterpret_cast<const unsigned*>(row);
  if constexpr (From == Repetition::whole_pack) {
    return RepeatedWords::load(words + geometry.source_of(pack * 16) / 4);
  } else if constexpr (From == Repetition::doubled_bytes) {
    const auto two = Pack<unsigned, 2>::load(words + std::int64_t{2} * pack);
    return {__byte_perm(two[0], 0, 0x1100), __byte_perm(two[0], 0, 0x3322),
            __byte_perm(two[1], 0, 0x1100), __byte_perm(two[1], 0, 0x3322)};
  } else if constexpr (From == Repetition::quadrupled_bytes) {
    const unsigned one = words[pack];
    return {__byte_perm(one, 0, 0x0000), __byte_perm(one, 0, 0x1111), __byte_perm(one, 0, 0x2222),
            __byte_perm(one, 0, 0x3333)};
  } else {
    RepeatedWords gathered{};
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      gathered[i / 4] += unsigned{row[geometry.source_of(pack * 16 + i)]} << (i % 4 * 8);
    }
    return gathered;
  }
}

template <Repetition From>
__global__ void repeat_cells(RepeatGeometry geometry, const std::uint8_t* __restrict__ x,
                             std::uint8_t* __restrict__ y) {
  for (std::int64_t item = Thread::first(); item < geometry.items; item += Thread::count()) {
    const auto [group, pack] = geometry.packs.split(static_cast<int>(item));
    const std::int64_t row = geometry.groups.split(group).quotient;
    const RepeatedWords words = gather_repeated<From>(geometry, x + row * geometry.in_pitch, pack);
    const int first_copy = group * geometry.copies;
    const int offset = pack * 16;
    std::uint8_t* to = y + (std::int64_t{first_copy} * geometry.out_pitch + offset);
#pragma unroll 1
    for (int i = 0; i < geometry.copies; ++i, to += geometry.out_pitch) {
      words.store(reinterpret_cast<unsigned*>(to));
    }
  }
}

auto* repeat_kernel(std::int64_t channels, std::int64_t factor) {
  if (channels % 16 == 0 || factor == 1) {
    return repeat_cells<Repetition::whole_pack>;
  }
  if (channels == 1 && factor == 2) {
    return repeat_cells<Repetition::doubled_bytes>;
  }
  return channels == 1 && factor == 4 ? repeat_cells<Repetition::quadrupled_bytes>
                                      : repeat_cells<Repetition::single_bytes>;
}

}  // namespace

bool can_repeat(const PoolPlan& plan) {
  const PoolShape& shape = plan.shape;
  return shape.kind == PoolKind::adaptive_average && plan.window_cells() == 1 &&
         size_of(plan.dtype) == 1 && shape.width.out * shape.c % 16 == 0 &&
         plan.outputs() / 16 <= max_small_index;
}

void pool_repeated(const Queue& queue, const PoolPlan& plan, const void* x, void* y) {
  const PoolShape& shape = plan.shape;
  const std::int64_t down = shape.height.out / shape.height.in;
  const std::int64_t across = shape.width.out / shape.width.in;
  int copies = most_copies;
  while (down % copies != 0) {
    --copies;
  }
  const std::int64_t packs = shape.width.out * shape.c / 16;
  const RepeatGeometry geometry{plan.lines() / copies * packs,
                                static_cast<int>(shape.c),
                                static_cast<int>(shape.width.in * shape.c),
                                static_cast<int>(shape.width.out * shape.c),
                                copies,
                                SmallDivisor(packs),
                                SmallDivisor(down / copies),
                                SmallDivisor(shape.c),
                                SmallDivisor(across)};
  launch(queue, Thread::blocks_for(geometry.items), repeat_kernel(shape.c, across), geometry,
         static_cast<const std::uint8_t*>(x), static_cast<std::uint8_t*>(y));
}

}  // namespace opscope::cuda
