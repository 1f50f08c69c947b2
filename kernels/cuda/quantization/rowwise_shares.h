#pragma once

#include <type_traits>
#include <vector>

#include "kernels/cuda/common/teams.h"
#include "kernels/rowwise_format.h"

// How threads share coded rows. A team takes a row in rounds. In a round, each member takes a few
// chunks of `Width` neighbouring payload bytes, with the elements of all their bit layers.
namespace opscope::cuda {

struct RowGeometry {
  std::int64_t rows;
  unsigned cols;
  unsigned bytes;  ///< Of a payload.
  int rounds;
  Teams teams;
};

/// A thread's share of one round. Its places count packs of `Width`, so that the compiler knows
/// which columns share a random word.
template <int Bits, int Width>
class PayloadShare {
 public:
  static constexpr int bits = Bits;
  static constexpr int width = Width;
  static constexpr int elements = Width > 1 ? 32 : 16;
  static constexpr int layers = 8 / Bits;
  static constexpr int chunks = elements / layers / Width;
  using Floats = Pack<float, Width>;

  __device__ PayloadShare(const RowGeometry& geometry, unsigned round)
      : first_(round * chunks * geometry.teams.size() + geometry.teams.lane()),
        step_(geometry.teams.size()),
        per_layer_(geometry.bytes / Width),
        per_row_(geometry.cols / Width) {}

  __device__ unsigned pack(int chunk, int layer = 0) const {
    return first_ + chunk * step_ + layer * per_layer_;
  }
  __device__ bool has(int chunk) const { return pack(chunk) < per_layer_; }
  /// For a chunk that it has.
  __device__ bool has(int chunk, int layer) const {
    return layer == 0 || pack(chunk, layer) < per_row_;
  }
  /// Another pack of the row stands in for one that it lacks, so reading needs no branch.
  __device__ unsigned nearest_pack(int chunk, int layer = 0) const {
    const unsigned lowest = std::min(pack(chunk), per_layer_ - 1);
    return layer == 0 ? lowest : std::min(lowest + layer * per_layer_, per_row_ - 1);
  }

  // A payload follows a header of 10 bytes, so pairs of bytes are the most that is aligned.
  __device__ unsigned load_codes(int chunk, const std::uint8_t* payload) const {
    const std::uint8_t* const from = payload + nearest_pack(chunk) * Width;
    const auto* const pairs = reinterpret_cast<const std::uint16_t*>(from);
    return Width == 1 ? *from : __byte_perm(pairs[0], pairs[1], 0x5410);
  }

  __device__ void store_codes(int chunk, unsigned codes, std::uint8_t* payload) const {
    std::uint8_t* const to = payload + pack(chunk) * Width;
    if constexpr (Width == 1) {
      *to = static_cast<std::uint8_t>(codes);
    } else {
      reinterpret_cast<std::uint16_t*>(to)[0] = static_cast<std::uint16_t>(codes);
      reinterpret_cast<std::uint16_t*>(to)[1] = static_cast<std::uint16_t>(codes >> 16U);
    }
  }

 private:
  unsigned first_;
  unsigned step_;
  unsigned per_layer_;
  unsigned per_row_;
};

/// First with the smallest teams that need one round, grown while neighbours would read short
/// pieces of memory or the device has too few threads. Then with teams of twice that size, and
/// with whole warps.
template <class Share>
std::vector<RowGeometry> ways_to_share(const Queue& queue, const RowwiseShape& shape) {
  constexpr std::int64_t shortest_piece = 16;
  constexpr std::int64_t row_threads = 128;
  constexpr std::int64_t bytes_per_thread = Share::chunks * Share::width;
  const std::int64_t bytes = shape.payload_bytes();
  const Teams least = Teams::smallest([&](std::int64_t size) {
    return size * Share::width >= bytes ||
           (size * bytes_per_thread >= bytes && size * Share::width >= shortest_piece &&
            size * shape.rows >= row_threads * queue.multiprocessors);
  });
  std::vector<RowGeometry> ways;
  for (Teams teams = least; teams.size() <= block_size; ++teams.size_log2) {
    const bool has_work = teams.size() * Share::width < 2 * bytes;
    if (ways.empty() || (has_work && (ways.size() == 1 || teams.size() == warp_size))) {
      ways.push_back({shape.rows, static_cast<unsigned>(shape.cols), static_cast<unsigned>(bytes),
                      static_cast<int>(divide_up(bytes, bytes_per_thread * teams.size())), teams});
    }
  }
  return ways;
}

/// Calls `visit.operator()<Share>(geometry)` for each way to share the rows.
template <int Bits = 1, class Visit>
void visit_row_shares(const Queue& queue, const RowwiseShape& shape, const Visit& visit) {
  const auto visit_each = [&]<class Share>(std::type_identity<Share>) {
    for (const RowGeometry& geometry : ways_to_share<Share>(queue, shape)) {
      visit.template operator()<Share>(geometry);
    }
  };
  constexpr int wide = widest<float>;
  if (shape.bits != Bits) {
    if constexpr (Bits < 8) {
      visit_row_shares<2 * Bits>(queue, shape, visit);
    }
  } else if (shape.cols % wide == 0 && shape.payload_bytes() % wide == 0) {
    visit_each(std::type_identity<PayloadShare<Bits, wide>>{});
  } else {
    visit_each(std::type_identity<PayloadShare<Bits, 1>>{});
  }
}

}  // namespace opscope::cuda
