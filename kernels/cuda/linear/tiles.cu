#include "kernels/cuda/common/splits.h"
#include "kernels/cuda/linear/linear.h"
#include "kernels/cuda/linear/panel_sums.h"

// Weights in blocks times many rows of x, in tiles that go through shared memory.
namespace opscope::cuda {
namespace {

/// A warp has `Strips` strips and `Bands` bands. A block has `Across` by `Down` warps.
template <class T, WeightFormat Format, int Strips, int Bands, int Across, int Down, int Resident>
struct LinearTile {
  using Element = T;
  using Weights = Panel<Format>;
  using Share = PanelShare<Format>;
  using Sums = std::conditional_t<sizeof(T) == 2, RescaledSums<T, Strips, Bands>,
                                  ScaledBlockSums<T, Strips, Bands>>;
  static constexpr bool by_warpgroups = false;
  static constexpr int warp_strips = Strips;
  static constexpr int warp_bands = Bands;
  static constexpr int resident = Resident;
  static constexpr int threads = Across * Down * warp_size;
  static constexpr int strips = Across * Strips;
  static constexpr int rows = Down * Bands * mma_columns;

  static std::int64_t down(const LinearShape& shape) { return divide_up(shape.m, rows); }
  static std::int64_t count(const LinearShape& shape) {
    return down(shape) * divide_up(strips_of(shape), strips);
  }
  __device__ static int warp_strip() { return Block::lane() / warp_size % Across * Strips; }
  __device__ static int warp_band() {
    return Down == 1 ? 0 : Block::lane() / warp_size / Across * Bands;
  }
};

template <class T, WeightFormat Format>
struct WarpgroupTile : LinearTile<T, Format, 1, 16, 8, 1, 2> {
  using Sums = WarpgroupSums<T>;
  static constexpr bool by_warpgroups = true;
};

/// One panel of each of a tile's strips, with the terms of x for them.
template <class Tile>
struct alignas(Tile::by_warpgroups ? 1024 : 16) PanelStage {
  using T = typename Tile::Element;
  static constexpr int row_packs = panel_terms / widest<T>;

  std::array<std::array<FourWords, row_packs>, Tile::rows> x;
  std::array<typename Tile::Weights, Tile::strips> w;

  /// Rows are shuffled, so that those that are read together lie in different banks.
  __device__ static int place(int row, int pack) {
    return pack ^ (Tile::by_warpgroups ? row % 8 : row % 2 * (std::is_same_v<T, float> ? 1 : 4));
  }

  __device__ void add_to(typename Tile::Sums& sums) const {
    std::array<typename Tile::Share, Tile::warp_strips> panels;
#pragma unroll
    for (int strip = 0; strip < Tile::warp_strips; ++strip) {
      panels[strip] = Tile::Share::template load<false>(w[Tile::warp_strip() + strip]);
    }
#pragma unroll
    for (int block = 0; block < panel_blocks; ++block) {
      if constexpr (Tile::by_warpgroups) {
        sums.add(panels[0], block, &x[0][block * row_packs / panel_blocks]);
      } else {
        sums.add(panels, block, [&](int band) { return terms_of(band, block); });
      }
    }
  }

  __device__ LaneTerms<T> terms_of(int band, int block) const {
    LaneTerms<T> terms;
#pragma unroll
    for (int i = 0; i < std::ssize(terms); ++i) {
      const int pack = i + (block * 4 + mma_member()) * (lane_terms / widest<T>);
      terms[i] =
          x[(Tile::warp_band() + band) * mma_columns + mma_group()][place(mma_group(), pack)];
    }
    return terms;
  }
};

/// Two blocks with four stages each fill the shared memory of Hopper's multiprocessor.
template <class Tile>
using PanelStages =
    std::array<PanelStage<Tile>,
               Tile::by_warpgroups
                   ? 4
                   : std::min<std::size_t>(most_shared_bytes(75) / sizeof(PanelStage<Tile>), 6)>;

/// A thread's part in filling a stage.
template <class Tile>
class PanelLoader {
 public:
  using T = typename Tile::Element;
  using Stage = PanelStage<Tile>;

  /// For the panels before `end`.
  __device__ PanelLoader(const LinearShape& shape, const T* x, const typename Tile::Weights* w,
                         std::int64_t first_row, std::int64_t first_strip, int end)
      : x_(x + (first_row + row()) * shape.k + term_of_thread()),
        row_step_(static_cast<int>(shape.k) * rows_at_once),
        rows_(at_most(Tile::rows, shape.m - first_row) - row()),
        end_(end),
        x_end_(static_cast<int>(
            divide_up(at_most(end * panel_terms, shape.k) - term_of_thread(), panel_terms))) {
    // A strip that does not exist is the last one again.
    const std::int64_t own = std::min(first_strip + strip(), strips_of(shape) - 1);
    w_ = reinterpret_cast<const FourWords*>(w + own * panels_in_a_strip(shape)) + StripTeam::lane();
  }

  __device__ void start_loading(Stage& stage, int panel) const {
    const int rows = panel < x_end_ ? rows_ : 0;
    const T* from = x_ + panel * panel_terms;
#pragma unroll
    for (int i = 0; i < Tile::rows; i += rows_at_once, from += row_step_) {
      start_copy(&stage.x[row() + i][Stage::place(row(), RowTeam::lane())], from, i < rows);
    }
    auto* const to = reinterpret_cast<FourWords*>(&stage.w[strip()]) + StripTeam::lane();
#pragma unroll
    for (int i = 0; i < panel_packs; i += StripTeam::size) {
      if (panel < end_ && i + StripTeam::lane() < panel_packs) {
        start_copy(to + i, w_ + (panel * panel_packs + i), true);
      }
    }
    group_copies();
  }

 private:
  using RowTeam = Team<Stage::row_packs>;
  using StripTeam = Team<Tile::threads / Tile::strips>;
  static constexpr int rows_at_once = Tile::threads / RowTeam::size;
  static constexpr int panel_packs = sizeof(typename Tile::Weights) / sizeof(FourWords);

  __device__ static int row() { return static_cast<int>(threadIdx.x / RowTeam::size); }
  __device__ static int term_of_thread() { return RowTeam::lane() * widest<T>; }
  __device__ static int strip() { return static_cast<int>(threadIdx.x / StripTeam::size); }

  const T* x_;
  const FourWords* w_;
  int row_step_;
  int rows_;  ///< That exist, from this thread's first on.
  int end_;
  int x_end_;  ///< A last panel may have only one block.
};

/// Writes those of a warp's sums that are within y.
template <int Strips, int Bands, class T>
__device__ void write_panel_sums(const LinearShape& shape, const PanelSums<Strips, Bands>& sums,
                                 std::int64_t first_row, std::int64_t first_column, T* y) {
  const std::int64_t row = first_row + std::int64_t{2} * mma_member();
  const std::int64_t column = first_column + std::int64_t{2} * mma_group();
  const int rows = at_most(Bands * mma_columns, shape.m - row);
  const int columns = at_most(Strips * mma_rows, shape.n - column);
  y += row * shape.n + column;
#pragma unroll
  for (int i = 0; i < 2 * Bands * Strips; ++i) {
    const int lane_row = i / Strips;
    const MmaSums& own = sums[i % Strips][lane_row / 2];
    const int down = lane_row / 2 * mma_columns + lane_row % 2;
    const int across = i % Strips * mma_rows;
    const auto sum = [&](int j) { return own[2 * j + lane_row % 2]; };
    if (down >= rows || across >= columns) {
      continue;
    }
    T* const to = y + down * shape.n + across;
    if (shape.n % 2 == 0) {
      FloatPack<T, 2>::of(sum).store(to);
    } else {
      to[0] = T(sum(0));
      if (across + 1 < columns) {
        to[1] = T(sum(1));
      }
    }
  }
}

struct TileGrid {
  Divisor by_down;
  Divisor by_pieces;
  int piece_length;  ///< In panels.
};

/// A block takes one piece of a tile's sums. `parts` is null if there is only one.
template <class Tile, class T = typename Tile::Element>
__global__ void __launch_bounds__(Tile::threads, resident_blocks(Tile::resident))
    multiply_panel_tiles(LinearShape shape, TileGrid grid, const T* x,
                         const typename Tile::Weights* w, T* y, float* parts) {
  if (!has_tensor_cores_for<T>() || (Tile::by_warpgroups && ptx::capability() != 90)) {
    return;
  }
  auto& stages = *reinterpret_cast<PanelStages<Tile>*>(ptx::shared_memory());
  constexpr int depth = std::tuple_size_v<PanelStages<Tile>>;
  // A warpgroup's products may still read the previous stage while this one is in use.
  constexpr int ahead = depth - (Tile::by_warpgroups ? 2 : 1);
  const Divisor::Parts place = grid.by_down.split(block_number());
  const Divisor::Parts piece = grid.by_pieces.split(place.quotient);
  const std::int64_t first_row = place.remainder * Tile::rows;
  const std::int64_t first_strip = piece.quotient * Tile::strips;
  const int begin = static_cast<int>(piece.remainder) * grid.piece_length;
  const int end = std::min(begin + grid.piece_length, panels_in_a_strip(shape));
  const PanelLoader<Tile> loader(shape, x, w, first_row, first_strip, end);
#pragma unroll 1
  for (int stage = 0; stage < ahead; ++stage) {
    loader.start_loading(stages[stage], begin + stage);
  }
  typename Tile::Sums sums;
  const auto next = [](int stage) { return stage == depth - 1 ? 0 : stage + 1; };
  int stage = 0;
  int free_stage = ahead;
#pragma unroll 1
  for (int panel = begin; panel < end; ++panel) {
    wait_for_copies<ahead - 1>();
    if constexpr (Tile::by_warpgroups) {
      ptx::share_with_products();
    }
    __syncthreads();
    loader.start_loading(stages[free_stage], panel + ahead);
    stages[stage].add_to(sums);
    stage = next(stage);
    free_stage = next(free_stage);
  }
  wait_for_copies<0>();
  const auto result = sums.result();
  const auto write = [&](auto* to) {
    write_panel_sums<Tile::warp_strips, Tile::warp_bands>(
        shape, result, first_row + Tile::warp_band() * mma_columns,
        (first_strip + Tile::warp_strip()) * mma_rows, to);
  };
  if (parts == nullptr) {
    write(y);
  } else {
    write(parts + piece.remainder * shape.m * shape.n);
  }
}

template <class T, int Width>
__global__ void add_pieces(std::int64_t count, int pieces, const float* parts, T* y) {
  const std::int64_t i = Thread::first() * Width;
  if (i >= count) {
    return;
  }
  std::array<float, Width> sums{};
#pragma unroll 4
  for (int piece = 0; piece < pieces; ++piece) {
    const auto part = Pack<float, Width>::load(parts + piece * count + i);
#pragma unroll
    for (int j = 0; j < Width; ++j) {
      sums[j] += part[j];
    }
  }
  FloatPack<T, Width>::of([&](int j) { return sums[j]; }).store(y + i);
}

template <class Tile>
void launch_tiles(const Queue& queue, const LinearShape& shape, int pieces, const Operands& on) {
  using T = typename Tile::Element;
  auto* const parts = pieces > 1 ? static_cast<float*>(on.workspace) : nullptr;
  const TileGrid grid{Divisor(Tile::down(shape)), Divisor(pieces),
                      static_cast<int>(divide_up(panels_in_a_strip(shape), pieces))};
  launch_grid(queue, {Tile::count(shape) * pieces, Tile::threads, sizeof(PanelStages<Tile>)},
              multiply_panel_tiles<Tile>, shape, grid, on.input<T>(0),
              static_cast<const typename Tile::Weights*>(on.packed), on.output_as<T>(), parts);
  if (pieces > 1) {
    const std::int64_t count = shape.m * shape.n;
    const bool is_wide = count % 4 == 0;
    launch_grid(queue, {Thread::blocks_for(is_wide ? count / 4 : count)},
                is_wide ? add_pieces<T, 4> : add_pieces<T, 1>, count, pieces, parts,
                on.output_as<T>());
  }
}

template <class Tile>
void add_splits_of(const Queue& queue, const LinearShape& shape, std::int64_t workspace_limit,
                   std::vector<Candidate>& found) {
  // Guesses. The first is about two steps of a tall tile.
  const double overhead = 512.0 / (Tile::rows * sizeof(typename Tile::Element));
  const std::int64_t resident = std::int64_t{Tile::resident} * queue.multiprocessors;
  const double waves = static_cast<double>(Tile::count(shape)) / static_cast<double>(resident);
  const SplitCosts costs{Tile::count(shape), panels_in_a_strip(shape), resident, overhead, overhead,
                         8 * waves};
  const std::int64_t piece_bytes = shape.m * shape.n * std::int64_t{sizeof(float)};
  // Many waves of tiles fill the GPU without a split.
  const std::int64_t most = waves > 4 ? 1 : workspace_limit / piece_bytes;
  for (const std::int64_t pieces : costs.choices(1, most)) {
    found.push_back({(Tile::by_warpgroups ? "wgmma-tiles:" : "mma-tiles:") +
                         std::to_string(Tile::rows) + "x" +
                         std::to_string(Tile::strips * mma_rows) + split_suffix(pieces),
                     pieces > 1 ? pieces * piece_bytes : 0, [=](const Operands& on) {
                       launch_tiles<Tile>(queue, shape, static_cast<int>(pieces), on);
                     }});
  }
}

}  // namespace

bool suits_warpgroups([[maybe_unused]] const Queue& queue,
                      [[maybe_unused]] const LinearShape& shape, [[maybe_unused]] Dtype dtype) {
#ifdef OPSCOPE_WITH_SM90A
  // With fewer rows, half of its tile would be idle.
  return queue.capability == 90 && dtype != Dtype::f32 && shape.m > 64;
#else
  return false;
#endif
}

std::vector<Candidate> linears_in_tiles(const Queue& queue, const LinearShape& shape, Dtype dtype,
                                        std::int64_t workspace_limit) {
  std::vector<Candidate> found;
  visit_block_types(dtype, shape.weights, [&]<class T, WeightFormat Format>() {
    if constexpr (sizeof(T) == 2) {
      if (suits_warpgroups(queue, shape, dtype)) {
        add_splits_of<WarpgroupTile<T, Format>>(queue, shape, workspace_limit, found);
        return;
      }
    }
    using Tall = LinearTile<T, Format, 2, 32 / sizeof(T), 4, 1, 2>;
    using Short = LinearTile<T, Format, 1, 4, 8, 1, 2>;
    if (shape.m > Short::rows) {
      add_splits_of<Tall>(queue, shape, workspace_limit, found);
    }
    add_splits_of<Short>(queue, shape, workspace_limit, found);
  });
  return found;
}

}  // namespace opscope::cuda
