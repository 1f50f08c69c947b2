#include "kernels/cpu/pool.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pool.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

using Byte = std::uint8_t;

/// One output row to compute.
template <class T>
struct Row {
  const T* in;  ///< The first of the rows that it reads.
  std::int64_t count;
  std::int64_t number;  ///< Within its plane.
  T* out;
};

/// Hands output rows [first, last), counted through all planes, to `compute` in batches. A row
/// with the same window as the one before it, as in upsampling, is copied instead.
template <std::size_t Batch, class T, class Compute>
HWY_INLINE void for_each_row(const PoolPlan& plan, const T* x, T* y, std::int64_t first,
                             std::int64_t last, const Compute& compute) {
  const std::int64_t height = plan.shape.height.out;
  const std::int64_t in_row = plan.in_row();
  const std::int64_t out_row = plan.out_row();
  const T* plane = x + first / height * plan.shape.height.in * in_row;
  for (std::int64_t number = first % height; first < last;) {
    std::array<Row<T>, Batch> rows{};
    std::array<std::int64_t, Batch> repeats{};
    for (std::size_t i = 0; i < Batch; ++i) {
      if (first == last) {
        rows[i] = rows[0];  // A short batch does one row again.
        continue;
      }
      const PoolWindow window = plan.row_windows[number];
      rows[i] = {plane + window.begin * in_row, window.cells(), number, y + first * out_row};
      for (++first, ++number; first < last && number < height && plan.row_windows[number] == window;
           ++first, ++number) {
        ++repeats[i];
      }
      if (number == height) {
        number = 0;
        plane += plan.shape.height.in * in_row;
      }
    }
    compute(rows);
    for (std::size_t i = 0; i < Batch; ++i) {
      for (std::int64_t copy = 1; copy <= repeats[i]; ++copy) {
        std::memcpy(rows[i].out + copy * out_row, rows[i].out, out_row * sizeof(T));
      }
    }
  }
}

/// 8-bit cells are reduced as unsigned numbers: maxima in bytes, sums in 16 bits.
template <bool Maximum, bool Signed>
struct Reduction {
  using Lane = std::conditional_t<Maximum, Byte, std::uint16_t>;

  template <class V>
  static HWY_INLINE V flip(V bytes) {
    return Signed ? hn::Xor(bytes, hn::Set(hn::DFromV<V>(), 0x80)) : bytes;
  }

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const Byte* cells) {
    const auto bytes = flip(hn::LoadU(hn::Rebind<Byte, D>(), cells));
    if constexpr (Maximum) {
      return bytes;
    } else {
      return hn::PromoteTo(d, bytes);
    }
  }

  template <class V>
  static HWY_INLINE V combine(V a, V b) {
    return Maximum ? hn::Max(a, b) : hn::Add(a, b);
  }

  /// PoolScaling's formula, for as many sums as `d` has float lanes.
  template <class D, class Sums, class Offsets>
  static HWY_INLINE void store_average(D d, Sums sums, Offsets offsets, hn::Vec<D> factors,
                                       float shift, Byte* out) {
    using Out = std::conditional_t<Signed, std::int8_t, Byte>;
    const auto total = hn::Sub(hn::PromoteTo(hn::RebindToSigned<D>(), sums), offsets);
    const auto average = hn::Add(hn::Mul(hn::ConvertTo(d, total), factors), hn::Set(d, shift));
    // Adding 1.5 · 2²³ rounds to the nearest integer, ties to even, and leaves it in the low bits.
    const auto magic = hn::Set(d, 0x1.8p23F);
    const hn::RebindToSigned<D> di;
    const auto rounded = hn::Sub(hn::BitCast(di, hn::Add(average, magic)), hn::BitCast(di, magic));
    const hn::Rebind<Out, D> d8;
    hn::StoreU(hn::DemoteTo(d8, rounded), d8, reinterpret_cast<Out*>(out));
  }
};

/// A window's cells, `Count` vectors of channels at a time.
template <class R, std::size_t Count, class D>
HWY_INLINE auto reduce_window(D d, const Byte* corner, std::int64_t rows, std::int64_t row_step,
                              std::int64_t columns, std::int64_t channels) {
  std::array<hn::Vec<D>, Count> totals;
  totals.fill(hn::Zero(d));
  for (std::int64_t row = 0; row < rows; ++row) {
    const Byte* cell = corner + row * row_step;
    for (std::int64_t column = 0; column < columns; ++column, cell += channels) {
      for (std::size_t i = 0; i < Count; ++i) {
        totals[i] = R::combine(totals[i], R::load(d, cell + i * hn::Lanes(d)));
      }
    }
  }
  return totals;
}

/// `Width` is how many channels go together, and at most how many there are.
template <bool Maximum, bool Signed, std::size_t Width>
void pool_by_channels(const PoolPlan& plan, const Byte* x, Byte* y, std::int64_t first,
                      std::int64_t last) {
  using R = Reduction<Maximum, Signed>;
  using Tag = hn::CappedTag<typename R::Lane, Width>;
  constexpr std::size_t step = hn::MaxLanes(Tag());
  const std::int64_t channels = plan.channels;
  const std::int64_t in_row = plan.in_row();
  const std::int64_t width = plan.shape.width.out;
  const PoolWindow* const windows = plan.column_windows.data();
  for_each_row<1>(plan, x, y, first, last, [&](const std::array<Row<Byte>, 1>& rows) HWY_ATTR {
    const Row<Byte> row = rows[0];
    for (std::int64_t pixel = 0; pixel < width; ++pixel) {
      const Byte* const corner = row.in + windows[pixel].begin * channels;
      const std::int64_t columns = windows[pixel].cells();
      for (std::int64_t next = 0; next < channels; next += Width) {
        const std::int64_t c = std::min<std::int64_t>(next, channels - Width);
        const auto totals =
            reduce_window<R, Width / step>(Tag(), corner + c, row.count, in_row, columns, channels);
        Byte* const out = row.out + pixel * channels + c;
        if constexpr (Maximum) {
          for (std::size_t i = 0; i < totals.size(); ++i) {
            hn::StoreU(R::flip(totals[i]), Tag(), out + i * step);
          }
        } else {
          const PoolPlan::RowScaling& scaling = plan.scalings[plan.scaling_of_row[row.number]];
          const hn::RepartitionToWide<Tag> du;
          const hn::Rebind<float, decltype(du)> d;
          const auto offsets = hn::Set(hn::RebindToSigned<decltype(du)>(), scaling.offsets[pixel]);
          const auto factors = hn::Set(d, scaling.factors[pixel]);
          const float shift = plan.shift;
          const hn::Half<Tag> half;
          for (std::size_t i = 0; i < totals.size(); ++i) {
            R::store_average(d, hn::LowerHalf(half, totals[i]), offsets, factors, shift,
                             out + i * step);
            R::store_average(d, hn::UpperHalf(half, totals[i]), offsets, factors, shift,
                             out + i * step + step / 2);
          }
        }
      }
    }
  });
}

/// Reduces a row's input rows to one, with the widest vectors that its length allows.
template <class R, std::size_t Width = 64>
HWY_INLINE void reduce_down(const Row<Byte>& row, std::int64_t length, typename R::Lane* reduced) {
  if constexpr (Width > 1) {
    if (length < static_cast<std::int64_t>(Width)) {
      reduce_down<R, Width / 4>(row, length, reduced);
      return;
    }
  }
  using Tag = hn::CappedTag<typename R::Lane, Width>;
  constexpr std::size_t step = hn::MaxLanes(Tag());
  const Byte* const in = row.in;
  const std::int64_t count = row.count;
  for (std::int64_t next = 0; next < length; next += Width) {
    const std::int64_t at = std::min<std::int64_t>(next, length - Width);
    const auto totals = reduce_window<R, Width / step>(Tag(), in + at, count, length, 1, 0);
    for (std::size_t i = 0; i < totals.size(); ++i) {
      hn::StoreU(totals[i], Tag(), reduced + at + i * step);
    }
  }
}

template <bool Maximum, bool Signed>
HWY_INLINE void store_chunk(const PoolPlan& plan, std::int64_t number, std::int64_t position,
                            hn::Vec<hn::Full128<typename Reduction<Maximum, Signed>::Lane>> totals,
                            Byte* out) {
  using R = Reduction<Maximum, Signed>;
  if constexpr (Maximum) {
    hn::StoreU(R::flip(totals), hn::Full128<Byte>(), out);
  } else {
    const PoolPlan::RowScaling& scaling = plan.scalings[plan.scaling_of_row[number]];
    const hn::CappedTag<float, 8> d;
    const auto store = [&](auto sums, std::int64_t at) HWY_ATTR {
      R::store_average(
          d, sums, hn::LoadU(hn::RebindToSigned<decltype(d)>(), &scaling.offsets[position + at]),
          hn::LoadU(d, &scaling.factors[position + at]), plan.shift, out + at);
    };
    if constexpr (hn::MaxLanes(d) == 8) {
      store(totals, 0);
    } else {
      store(hn::LowerHalf(totals), 0);
      store(hn::UpperHalf(hn::Full64<std::uint16_t>(), totals), 4);
    }
  }
}

template <bool Maximum, bool Signed>
void pool_by_shuffles(const PoolPlan& plan, const Byte* x, Byte* y, std::int64_t first,
                      std::int64_t last, Byte* scratch) {
  using R = Reduction<Maximum, Signed>;
  using Tag = hn::Full128<typename R::Lane>;
  constexpr std::size_t batch = PoolPlan::batch;
  const hn::Full128<Byte> d8;
  const std::int64_t stride = plan.scratch_bytes() / std::int64_t{batch};
  const std::int64_t in_row = plan.in_row();
  const std::int64_t out_row = plan.out_row();
  const PoolPlan::Shuffle* const shuffles = plan.shuffles.data();
  for_each_row<batch>(
      plan, x, y, first, last, [&](const std::array<Row<Byte>, batch>& rows) HWY_ATTR {
        for (std::size_t i = 0; i < batch; ++i) {
          reduce_down<R>(rows[i], in_row, reinterpret_cast<R::Lane*>(scratch + i * stride));
        }
        for (const PoolPlan::Chunk chunk : plan.chunks) {
          std::array<hn::Vec<Tag>, batch> totals;
          totals.fill(hn::Zero(Tag()));
          for (std::size_t s = chunk.first_shuffle; s < chunk.end_shuffle; ++s) {
            const auto pattern = hn::Load(d8, shuffles[s].pattern.data());
            for (std::size_t i = 0; i < batch; ++i) {
              const auto cells = hn::LoadU(d8, scratch + i * stride + shuffles[s].offset);
              totals[i] = R::combine(totals[i],
                                     hn::BitCast(Tag(), hn::TableLookupBytesOr0(cells, pattern)));
            }
          }
#pragma GCC unroll 4
          for (std::size_t i = 0; i < batch; ++i) {
            std::array<Byte, 16> whole;
            const bool is_short = out_row < static_cast<std::int64_t>(hn::Lanes(Tag()));
            store_chunk<Maximum, Signed>(plan, rows[i].number, chunk.position, totals[i],
                                         is_short ? whole.data() : rows[i].out + chunk.position);
            if (is_short) {
              std::memcpy(rows[i].out, whole.data(), out_row);
            }
          }
        }
      });
}

template <bool Maximum, bool Signed>
void pool_bytes(const PoolPlan& plan, const Byte* x, Byte* y, std::int64_t first, std::int64_t last,
                Byte* scratch) {
  if (plan.method == PoolPlan::Method::shuffles) {
    pool_by_shuffles<Maximum, Signed>(plan, x, y, first, last, scratch);
  } else if (plan.channels >= 64) {
    pool_by_channels<Maximum, Signed, 64>(plan, x, y, first, last);
  } else {
    pool_by_channels<Maximum, Signed, 16>(plan, x, y, first, last);
  }
}

/// Plain loops, of which the compiler vectorises the pass down the rows.
template <bool Maximum, class T>
void pool_by_rows(const PoolPlan& plan, const T* x, T* y, std::int64_t first, std::int64_t last,
                  std::int64_t* reduced) {
  const auto combine = [](std::int64_t a, std::int64_t b) {
    return Maximum ? std::max(a, b) : a + b;
  };
  const std::int64_t length = plan.in_row();
  const std::int64_t channels = plan.channels;
  const PoolShape shape = plan.shape;
  for_each_row<1>(plan, x, y, first, last, [&](const std::array<Row<T>, 1>& rows) HWY_ATTR {
    const Row<T> row = rows[0];
    std::copy_n(row.in, length, reduced);
    for (std::int64_t r = 1; r < row.count; ++r) {
      std::transform(reduced, reduced + length, row.in + r * length, reduced, combine);
    }
    T* out = row.out;
    for (const PoolWindow& columns : plan.column_windows) {
      const PoolScaling scaling = shape.scaling(plan.row_windows[row.number], columns);
      for (std::int64_t c = 0; c < channels; ++c) {
        std::int64_t total = reduced[columns.begin * channels + c];
        for (std::int64_t column = columns.begin + 1; column < columns.end; ++column) {
          total = combine(total, reduced[column * channels + c]);
        }
        if constexpr (!Maximum) {
          const float average =
              static_cast<float>(total - scaling.offset) * scaling.factor + scaling.shift;
          total = std::clamp<std::int64_t>(static_cast<std::int64_t>(std::nearbyint(average)),
                                           std::numeric_limits<T>::min(),
                                           std::numeric_limits<T>::max());
        }
        *out++ = static_cast<T>(total);
      }
    }
  });
}

template <bool Maximum>
void pool_as(const PoolPlan& plan, const void* x, void* y, std::int64_t first, std::int64_t last,
             void* scratch) {
  if (plan.method != PoolPlan::Method::rows) {
    const auto run =
        plan.dtype == Dtype::s8 ? pool_bytes<Maximum, true> : pool_bytes<Maximum, false>;
    run(plan, static_cast<const Byte*>(x), static_cast<Byte*>(y), first, last,
        static_cast<Byte*>(scratch));
    return;
  }
  visit_dtype(plan.dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      pool_by_rows<Maximum>(plan, static_cast<const T*>(x), static_cast<T*>(y), first, last,
                            static_cast<std::int64_t*>(scratch));
    }
  });
}

}  // namespace

void pool_some_rows(const PoolPlan& plan, const void* x, void* y, std::int64_t first,
                    std::int64_t last, void* scratch) {
  (plan.maximum ? pool_as<true> : pool_as<false>)(plan, x, y, first, last, scratch);
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(pool_some_rows);

namespace {

int pool_threads(const PoolPlan& plan) {
  // A byte of pooling is more work than a byte of a plain pass.
  const std::int64_t plane =
      plan.shape.height.in * plan.in_row() + plan.shape.height.out * plan.out_row();
  return threads_for(3 * plan.planes * plane * size_of(plan.dtype));
}

}  // namespace

std::int64_t pool_workspace_bytes(const PoolPlan& plan) {
  return pool_threads(plan) * plan.scratch_bytes();
}

void pool(const PoolPlan& plan, const void* x, void* y, void* workspace) {
  share_out(plan.planes * plan.shape.height.out, 1, pool_threads(plan),
            [&](int thread, std::int64_t first, std::int64_t last) {
              void* const scratch =
                  static_cast<std::byte*>(workspace) + thread * plan.scratch_bytes();
              HWY_DYNAMIC_DISPATCH(pool_some_rows)(plan, x, y, first, last, scratch);
            });
}

}  // namespace opscope::cpu
#endif
