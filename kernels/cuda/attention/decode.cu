#include <cfloat>
#include <cmath>

#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/logits.h"
#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/common/splits.h"

// Attention for a few queries. The time is that of reading k and v, so a key is read once for a
// bundle of the heads that share it, and a long context is cut into pieces for different blocks.
namespace opscope::cuda {
namespace {

/// The elements of a head that one thread holds.
constexpr int head_slots = 8;
using HeadSlots = std::array<float, head_slots>;

/// A team of `Lanes` threads takes `Depth` keys in a round, for a bundle of `Heads` heads.
template <class T, int Lanes, int Heads, int Depth = 8 / sizeof(T), int Resident = 2>
struct DecodeLayout {
  using Element = T;
  static constexpr int lanes = Lanes;
  static constexpr int heads = Heads;
  static constexpr int depth = Depth;
  static constexpr int resident = Resident;
  static constexpr int teams = Team<Lanes>::per_block;
  static constexpr int round = teams * Depth;

  static std::int64_t bundles(const AttentionShape& shape) {
    return divide_up(shape.heads / shape.kv_heads, Heads);
  }
  static std::int64_t count(const AttentionShape& shape) {
    return shape.batch * shape.kv_heads * shape.q_len * bundles(shape);
  }
  static std::int64_t rounds(const AttentionShape& shape) {
    const KeyRange most = shape.keys_of_query(shape.q_len - 1);
    return divide_up(most.end - most.begin, round);
  }
};

/// A thread's elements of a query, key or value.
template <class T, int Lanes>
struct HeadShare {
  std::array<FloatPack<T, widest<T>>, head_slots / widest<T>> packs;

  __device__ static int element(int slot) {
    return (slot / widest<T> * Lanes + Team<Lanes>::lane()) * widest<T> + slot % widest<T>;
  }

  /// Of the head at `start`. Beyond `length`, it has the first elements again.
  __device__ void load(const T* data, unsigned start, int length) {
#pragma unroll
    for (int slot = 0; slot < head_slots; slot += widest<T>) {
      const int own = element(slot) < length ? element(slot) : 0;
      packs[slot / widest<T>] = FloatPack<T, widest<T>>::load_once(data + (start + own));
    }
  }

  __device__ float operator[](int slot) const { return packs[slot / widest<T>][slot % widest<T>]; }
};

/// The softmax so far of one query, in powers of two, over the keys that one team has met.
struct RunningSoftmax {
  float largest = -FLT_MAX;
  float total = 0;
  HeadSlots sums{};

  /// Turns logits into shares, and rescales what came before them.
  template <std::size_t Count>
  __device__ void weigh(std::array<float, Count>& logits) {
    float next = largest;
#pragma unroll
    for (const float logit : logits) {
      next = fmaxf(next, logit);
    }
    const float fading = exp2f(largest - next);
    largest = next;
    total *= fading;
#pragma unroll
    for (float& sum : sums) {
      sum *= fading;
    }
#pragma unroll
    for (float& logit : logits) {
      total += logit = exp2f(logit - next);
    }
  }
};

/// A team's part of a round. Of the keys from `k` on, `count` are to be met.
template <class Layout, class T>
__device__ __forceinline__ void meet_keys(const std::array<HeadSlots, Layout::heads>& queries,
                                          const T* k, const T* v, int count, int length, float cap,
                                          std::array<RunningSoftmax, Layout::heads>& running) {
  const auto key_of = [](int step) { return step * Layout::teams + Block::lane() / Layout::lanes; };
  std::array<HeadShare<T, Layout::lanes>, Layout::depth> keys;
  std::array<HeadShare<T, Layout::lanes>, Layout::depth> values;
#pragma unroll
  for (int step = 0; step < Layout::depth; ++step) {
    keys[step].load(k, std::min(key_of(step), count - 1) * length, length);
  }
#pragma unroll
  for (int step = 0; step < Layout::depth; ++step) {
    values[step].load(v, std::min(key_of(step), count - 1) * length, length);
  }
  start_loads();
  // A warp without keys leaves. The branch also keeps the products from coming between the loads.
  if (Block::lane() / warp_size * (warp_size / Layout::lanes) >= count) {
    return;
  }
  std::array<std::array<float, Layout::depth>, Layout::heads> shares;
#pragma unroll
  for (int i = 0; i < Layout::depth * Layout::heads; ++i) {
    const int step = i / Layout::heads;
    const int head = i % Layout::heads;
    float product = key_of(step) < count ? 0 : -INFINITY;
#pragma unroll
    for (int slot = 0; slot < head_slots; ++slot) {
      product = fmaf(queries[head][slot], keys[step][slot], product);
    }
    shares[head][step] = Team<Layout::lanes>::reduce(product, Sum());
  }
  if (cap > 0) {
#pragma unroll
    for (int i = 0; i < Layout::depth * Layout::heads; ++i) {
      float& logit = shares[i % Layout::heads][i / Layout::heads];
      logit = logit > -INFINITY ? capped(logit, cap) : logit;
    }
  }
#pragma unroll
  for (int head = 0; head < Layout::heads; ++head) {
    running[head].weigh(shares[head]);
  }
#pragma unroll
  for (int i = 0; i < Layout::depth * Layout::heads; ++i) {
    const int step = i / Layout::heads;
    const int head = i % Layout::heads;
#pragma unroll
    for (int slot = 0; slot < head_slots; ++slot) {
      float& sum = running[head].sums[slot];
      sum = fmaf(shares[head][step], values[step][slot], sum);
    }
  }
}

/// The softmax over some keys, for one element of the result.
struct PartialSoftmax {
  float largest = -FLT_MAX;
  float total = 0;
  float sum = 0;
};

/// A head's softmax of each team, in shared memory.
template <class Layout>
struct TeamResults {
  std::array<std::array<float, std::size_t{Layout::lanes} * head_slots>, Layout::teams> sums;
  std::array<float, Layout::teams> largests;
  std::array<float, Layout::teams> totals;

  __device__ void put(const RunningSoftmax& own) {
    const int team = Block::lane() / Layout::lanes;
    if (Team<Layout::lanes>::lane() == 0) {
      largests[team] = own.largest;
      totals[team] = own.total;
    }
#pragma unroll
    for (int slot = 0; slot < head_slots; ++slot) {
      sums[team][HeadShare<typename Layout::Element, Layout::lanes>::element(slot)] =
          own.sums[slot];
    }
  }

  __device__ PartialSoftmax joined(int element) const {
    PartialSoftmax all;
#pragma unroll
    for (const float largest : largests) {
      all.largest = fmaxf(all.largest, largest);
    }
#pragma unroll
    for (int team = 0; team < Layout::teams; ++team) {
      const float weight = exp2f(largests[team] - all.largest);
      all.total = fmaf(weight, totals[team], all.total);
      all.sum = fmaf(weight, sums[team][element], all.sum);
    }
    return all;
  }
};

struct DecodeGrid {
  Divisor by_bundles;
  Divisor by_queries;
  Divisor by_pieces;
  Divisor by_kv_heads;
  std::int64_t group_heads;
  std::int64_t piece_keys;
  int pieces;
  float cap;  ///< In powers of two. 0 for none.
};

/// In the workspace, each piece of a row has its largest logit and its total before its sums.
constexpr int piece_header = 2;

/// A block takes one query of a bundle of heads, and one piece of their keys.
template <class Layout, class T = typename Layout::Element>
__global__ void __launch_bounds__(block_size, resident_blocks(Layout::resident))
    attend_to_piece(AttentionShape shape, DecodeGrid grid, float scale, const T* q, const T* k,
                    const T* v, const float* sinks, T* y, float* parts) {
  const auto length = static_cast<int>(shape.head_dim);
  const Divisor::Parts bundle = grid.by_bundles.split(block_number());
  const Divisor::Parts query = grid.by_queries.split(bundle.quotient);
  const auto [group, piece] = grid.by_pieces.split(query.quotient);
  const std::int64_t first_head = bundle.remainder * Layout::heads;
  const int heads = at_most(Layout::heads, grid.group_heads - first_head);
  const std::int64_t first_row =
      (group * grid.group_heads + first_head) * shape.q_len + query.remainder;
  const KeyRange seen = shape.keys_of_query(query.remainder);
  const std::int64_t first_key = seen.begin + piece * grid.piece_keys;
  const auto count = static_cast<int>(std::min(seen.end - first_key, grid.piece_keys));
  k += (group * shape.kv_len + first_key) * length;
  v += (group * shape.kv_len + first_key) * length;

  std::array<HeadSlots, Layout::heads> queries;
#pragma unroll
  for (int head = 0; head < Layout::heads; ++head) {
    HeadShare<T, Layout::lanes> own;
    own.load(q + (first_row + (head < heads ? head : 0) * shape.q_len) * length, 0, length);
#pragma unroll
    for (int slot = 0; slot < head_slots; ++slot) {
      queries[head][slot] = own.element(slot) < length ? own[slot] * scale : 0;
    }
  }
  std::array<RunningSoftmax, Layout::heads> running;
  // The first team of the first piece has met the sinks.
  if (sinks != nullptr && piece == 0 && Block::lane() < Layout::lanes) {
    const std::int64_t first =
        grid.by_kv_heads.split(group).remainder * grid.group_heads + first_head;
#pragma unroll
    for (int head = 0; head < Layout::heads; ++head) {
      running[head].largest = sinks[first + (head < heads ? head : 0)] * log2_of_e;
      running[head].total = 1;
    }
  }
  for (int key = 0; key < count; key += Layout::round) {
    meet_keys<Layout>(queries, k + key * length, v + key * length, count - key, length, grid.cap,
                      running);
  }

  alignas(16) __shared__ std::array<TeamResults<Layout>, Layout::heads> results;
#pragma unroll
  for (int head = 0; head < Layout::heads; ++head) {
    results[head].put(running[head]);
  }
  __syncthreads();
  using Writers = Team<Layout::lanes * head_slots>;
  const int element = Writers::lane();
  for (int head = Block::lane() / Writers::size; head < heads && element < length;
       head += Writers::per_block) {
    const PartialSoftmax all = results[head].joined(element);
    const std::int64_t row = first_row + head * shape.q_len;
    if (grid.pieces == 1) {
      y[row * length + element] = T(all.sum / all.total);
      continue;
    }
    float* const part = parts + (row * grid.pieces + piece) * (piece_header + length);
    part[piece_header + element] = all.sum;
    if (element == 0) {
      part[0] = all.largest;
      part[1] = all.total;
    }
  }
}

/// These threads share the pieces of one element of y.
using PieceJoiners = Team<8>;

template <class T>
__global__ void join_key_pieces(Divisor by_length, int length, int pieces, std::int64_t count,
                                const float* parts, T* y) {
  const std::int64_t i = PieceJoiners::first();
  const auto [row, element] = by_length.split(std::min(i, count - 1));
  PartialSoftmax own;
#pragma unroll 4
  for (int piece = PieceJoiners::lane(); piece < pieces; piece += PieceJoiners::size) {
    const float* const part = parts + (row * pieces + piece) * (piece_header + length);
    const float largest = fmaxf(own.largest, part[0]);
    const float fading = exp2f(own.largest - largest);
    const float weight = exp2f(part[0] - largest);
    own = {largest, fmaf(weight, part[1], fading * own.total),
           fmaf(weight, part[piece_header + element], fading * own.sum)};
  }
  const float weight = exp2f(own.largest - PieceJoiners::reduce(own.largest, Greatest()));
  const float total = PieceJoiners::reduce(weight * own.total, Sum());
  const float sum = PieceJoiners::reduce(weight * own.sum, Sum());
  if (i < count && PieceJoiners::lane() == 0) {
    y[i] = T(sum / total);
  }
}

template <class Layout>
void launch_decode(const Queue& queue, const AttentionShape& shape, int pieces,
                   const Operands& on) {
  using T = typename Layout::Element;
  const DecodeGrid grid{Divisor(Layout::bundles(shape)),
                        Divisor(shape.q_len),
                        Divisor(pieces),
                        Divisor(shape.kv_heads),
                        shape.heads / shape.kv_heads,
                        divide_up(Layout::rounds(shape), pieces) * Layout::round,
                        pieces,
                        shape.softcap * log2_of_e};
  auto* const y = on.output_as<T>();
  auto* const parts = static_cast<float*>(on.workspace);
  launch_grid(queue, {Layout::count(shape) * pieces}, attend_to_piece<Layout>, shape, grid,
              log2_of_e / std::sqrt(static_cast<float>(shape.head_dim)), on.input<T>(0),
              on.input<T>(1), on.input<T>(2), on.input<float>(3), y, parts);
  if (pieces > 1) {
    const std::int64_t count = shape.batch * shape.heads * shape.q_len * shape.head_dim;
    launch_grid(queue, {PieceJoiners::blocks_for(count)}, join_key_pieces<T>,
                Divisor(shape.head_dim), static_cast<int>(shape.head_dim), pieces, count, parts, y);
  }
}

template <class T, int Lanes, class Visitor>
void visit_bundle(const AttentionShape& shape, const Visitor& visitor) {
  if (shape.heads <= 2 * shape.kv_heads) {
    visitor(DecodeLayout<T, Lanes, 2>{});
  } else {
    visitor(DecodeLayout<T, Lanes, 4>{});
  }
}

template <class Visitor>
void visit_layout(const AttentionShape& shape, Dtype dtype, const Visitor& visitor) {
  static_assert(longest_held_head == std::int64_t{warp_size} * head_slots);
  visit_float(dtype, [&]<class T>(std::type_identity<T>) {
    if (shape.head_dim <= 64) {
      visit_bundle<T, 8>(shape, visitor);
    } else if (shape.head_dim <= 128) {
      visit_bundle<T, 16>(shape, visitor);
    } else {
      visit_bundle<T, 32>(shape, visitor);
    }
  });
}

}  // namespace

std::vector<Candidate> decode_attentions(const Queue& queue, const AttentionShape& shape,
                                         Dtype dtype, std::int64_t workspace_limit) {
  constexpr std::int64_t most_queries = 16;
  constexpr std::int64_t most_elements = 1 << 30;  // Those of a head's keys are counted in int.
  std::vector<Candidate> found;
  if (shape.q_len > most_queries || shape.head_dim % head_slots != 0 ||
      shape.head_dim > longest_held_head || shape.v_head_dim != shape.head_dim ||
      shape.kv_len * shape.head_dim > most_elements) {
    return found;
  }
  const std::int64_t piece_bytes = shape.batch * shape.heads * shape.q_len *
                                   (piece_header + shape.head_dim) * std::int64_t{sizeof(float)};
  visit_layout(shape, dtype, [&]<class Layout>(Layout) {
    const SplitCosts costs{.sums = Layout::count(shape),
                           .steps = Layout::rounds(shape),
                           .resident = std::int64_t{Layout::resident} * queue.multiprocessors,
                           .block_overhead = 1.5,
                           .joining = 1.5};
    for (const std::int64_t pieces : costs.choices(1, workspace_limit / piece_bytes)) {
      found.push_back({"decode" + split_suffix(pieces), pieces > 1 ? pieces * piece_bytes : 0,
                       [queue, shape, pieces](const Operands& on) {
                         launch_decode<Layout>(queue, shape, static_cast<int>(pieces), on);
                       }});
    }
  });
  return found;
}

}  // namespace opscope::cuda
