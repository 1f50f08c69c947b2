#include <cmath>

#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/rows/rows.h"

// The norms and the softmax.
namespace opscope::cuda {
namespace {

/// A thread's packs of a row that a team of `Size` shares. It holds up to `Held` of them in
/// registers. With a `Held` of 0 the row may have any length, and each use reads it again.
template <class T, int Width, int Size, int Held>
class RowShare {
 public:
  using Elements = FloatPack<T, Width>;

  __device__ RowShare(const T* row, int length) : row_(row), length_(length) {
#pragma unroll
    for (int pack = 0; pack < Held; ++pack) {
      if (place(pack) < length) {
        held_[pack] = Elements::load(row + place(pack));
      }
    }
  }

  __device__ static int place(int pack) { return (pack * Size + Team<Size>::lane()) * Width; }

  __device__ Elements operator[](int pack) const {
    if constexpr (Held > 0) {
      return held_[pack];
    } else {
      return Elements::load(row_ + place(pack));
    }
  }

  template <class Visit>
  __device__ void for_each_pack(const Visit& visit) const {
    if constexpr (Held > 0) {
#pragma unroll
      for (int pack = 0; pack < Held; ++pack) {
        if (place(pack) < length_) {
          visit(pack);
        }
      }
    } else {
#pragma unroll 4
      for (int pack = 0; place(pack) < length_; ++pack) {
        visit(pack);
      }
    }
  }

  /// Combines `term(x)` over the whole row.
  template <class Combine, class Term>
  __device__ float reduce(float value, const Combine& combine, const Term& term) const {
    for_each_pack([&](int pack) {
      const Elements x = (*this)[pack];
#pragma unroll
      for (int j = 0; j < Width; ++j) {
        value = combine(value, term(x[j]));
      }
    });
    return Team<Size>::reduce(value, combine);
  }

 private:
  const T* row_;
  int length_;
  std::array<Elements, std::max(Held, 1)> held_{};
};

/// A team takes a row. The softmax has no `weights`, and only the layer norm has `biases`.
template <RowFunction Function, class T, int Width, int Size, int Held>
__global__ void __launch_bounds__(block_size, resident_blocks(Held == 0 || Held > 4 ? 3 : 4))
    mix_rows(RowShape shape, const T* __restrict__ x, const T* __restrict__ weights,
             const T* __restrict__ biases, T* __restrict__ y) {
  constexpr bool is_softmax = Function == RowFunction::softmax;
  constexpr bool has_bias = Function == RowFunction::layer_norm;
  using Row = RowShare<T, Width, Size, Held>;
  // Where registers allow, they are loaded beside the row, which saves a wait.
  using Parameters = RowShare<T, Width, Size, Held <= 2 ? Held : 0>;
  const bool exists = Team<Size>::first() < shape.rows;
  const int length = exists ? static_cast<int>(shape.cols) : 0;
  const std::int64_t start = exists ? Team<Size>::first() * shape.cols : 0;
  const Row row(x + start, length);
  const Parameters row_weights(weights, is_softmax ? 0 : length);
  const Parameters row_biases(biases, has_bias ? length : 0);

  const auto count = static_cast<float>(shape.cols);
  const auto itself = [](float value) { return value; };
  float centre = 0;
  if constexpr (is_softmax) {
    centre = row.reduce(-INFINITY, Greatest(), itself);
  } else if constexpr (has_bias) {
    centre = row.reduce(0, Sum(), itself) / count;
  }
  const auto centred = [=](float value) {
    return is_softmax ? exp2f((value - centre) * log2_of_e) : value - centre;
  };
  const float total = row.reduce(0, Sum(), [=](float value) {
    return is_softmax ? centred(value) : centred(value) * centred(value);
  });
  const float scale = 1 / (is_softmax ? total : sqrtf(total / count + shape.eps));
  row.for_each_pack([&](int pack) {
    const auto own = row[pack];
    const auto weight = is_softmax ? own : row_weights[pack];
    const auto bias = has_bias ? row_biases[pack] : own;
    Row::Elements::of([&](int j) {
      const float value = scale * centred(own[j]) * (is_softmax ? 1 : weight[j]);
      return has_bias ? value + bias[j] : value;
    }).store(y + start + Row::place(pack));
  });
}

/// Adds a candidate, unless the rows are too long for its team or leave most of it idle.
template <RowFunction Function, class T, int Width, int Size, int Held>
void offer_team(const Queue& queue, const RowShape& shape, std::vector<Candidate>& found) {
  const std::int64_t packs = shape.cols / Width;
  if ((Held > 0 && packs > std::int64_t{Size} * Held) ||
      (!found.empty() && 2 * packs <= std::int64_t{Size} * std::max(Held / 2, 1))) {
    return;
  }
  found.push_back(
      {(Held > 0 ? "held" + std::to_string(Held) : "reread") + ":team" + std::to_string(Size), 0,
       [=](const Operands& on) {
         launch_grid(queue, {Team<Size>::blocks_for(shape.rows)},
                     mix_rows<Function, T, Width, Size, Held>, shape, on.input<T>(0),
                     on.input<T>(1), on.input<T>(2), on.output_as<T>());
       }});
}

template <RowFunction Function, class T>
std::vector<Candidate> teams_for(const Queue& queue, const RowShape& shape) {
  constexpr int width = widest<T>;
  std::vector<Candidate> found;
  if (shape.cols % width != 0) {
    offer_team<Function, T, 1, warp_size, 0>(queue, shape, found);
    offer_team<Function, T, 1, block_size, 0>(queue, shape, found);
    return found;
  }
  offer_team<Function, T, width, 16, 2>(queue, shape, found);
  offer_team<Function, T, width, warp_size, 4>(queue, shape, found);
  offer_team<Function, T, width, block_size, 2>(queue, shape, found);
  offer_team<Function, T, width, block_size, 8>(queue, shape, found);
  offer_team<Function, T, width, block_size, 0>(queue, shape, found);
  return found;
}

}  // namespace

std::vector<Candidate> row_mixers(const Queue& queue, const RowShape& shape, Dtype dtype) {
  std::vector<Candidate> found;
  visit_float(dtype, [&]<class T>(std::type_identity<T>) {
    if (shape.function == RowFunction::rms_norm) {
      found = teams_for<RowFunction::rms_norm, T>(queue, shape);
    } else if (shape.function == RowFunction::layer_norm) {
      found = teams_for<RowFunction::layer_norm, T>(queue, shape);
    } else {
      found = teams_for<RowFunction::softmax, T>(queue, shape);
    }
  });
  return found;
}

}  // namespace opscope::cuda
