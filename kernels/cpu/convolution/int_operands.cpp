// Brings the operands of an integer product into the forms that `gemm::multiply` reads.

#include "kernels/cpu/convolution/int_gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/int_operands.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/convolution/int_panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// `count` may be short of a vector, or not positive; the rest is zero.
HWY_INLINE Ints load_widened(const std::int16_t* values, std::int64_t first, std::int64_t count) {
  const hn::Rebind<std::int16_t, IntTag> d;
  if (count >= lanes) {
    return hn::PromoteTo(IntTag(), hn::LoadU(d, values + first));
  }
  std::array<std::int16_t, lanes> padded{};
  for (std::int64_t i = 0; i < count; ++i) {
    padded[i] = values[first + i];
  }
  return hn::PromoteTo(IntTag(), hn::LoadU(d, padded.data()));
}

/// The low `Bits` of `first`, with `second` above them.
template <int Bits>
HWY_INLINE Ints joined(Ints first, Ints second) {
  return hn::Or(hn::And(first, hn::Set(IntTag(), (1 << Bits) - 1)), hn::ShiftLeft<Bits>(second));
}

/// The elements of one step, for a run of columns.
using StepRows = std::array<Ints, 4>;

/// Stores four rows of bytes as one vector, and returns what makes up for 128 more in their
/// factors.
HWY_INLINE Ints store_bytes(const StepRows& rows, std::int32_t* out) {
  hn::Store(joined<16>(joined<8>(rows[0], rows[1]), joined<8>(rows[2], rows[3])), IntTag(), out);
  return hn::Neg(hn::ShiftLeft<7>(hn::Add(hn::Add(rows[0], rows[1]), hn::Add(rows[2], rows[3]))));
}

/// Stores one step of a run, and returns the same.
template <Operands Kind>
HWY_INLINE Ints store_step(const StepRows& rows, std::int32_t* out) {
  const IntTag d;
  if constexpr (Kind == Operands::bytes) {
    return store_bytes(rows, out);
  } else if constexpr (Kind == Operands::wrapped) {
    hn::Store(joined<16>(rows[0], rows[1]), d, out);
    hn::Store(joined<16>(rows[2], rows[3]), d, out + lanes);
    return store_bytes({hn::ShiftRight<8>(rows[0]), hn::ShiftRight<8>(rows[1]),
                        hn::ShiftRight<8>(rows[2]), hn::ShiftRight<8>(rows[3])},
                       out + 2 * lanes);
  } else if constexpr (Kind == Operands::split) {
    // The low byte is signed too, so the high one makes up for it, and lies in [-128, 128].
    const auto low = [](Ints x) HWY_ATTR { return hn::ShiftRight<24>(hn::ShiftLeft<24>(x)); };
    const auto high = [&](Ints x) HWY_ATTR { return hn::ShiftRight<8>(hn::Sub(x, low(x))); };
    hn::Store(joined<16>(low(rows[0]), low(rows[1])), d, out);
    hn::Store(joined<16>(high(rows[0]), high(rows[1])), d, out + lanes);
    return hn::Zero(d);
  } else {
    hn::Store(joined<16>(rows[0], rows[1]), d, out);
    return hn::Zero(d);
  }
}

/// One run of a panel's columns, whose steps are `step_size` apart from `out` on.
template <Operands Kind>
void pack_run(const std::int16_t* matrix, std::int64_t stride, std::int64_t columns,
              std::int64_t depth, std::int32_t* out, std::int64_t step_size) {
  const IntTag d;
  const auto store_steps = [&](std::int64_t first, std::int64_t end) HWY_ATTR {
    Ints amends = hn::Zero(d);
    for (; first < end; first += gemm::step_depth(Kind), out += step_size) {
      StepRows rows{};
      for (std::int64_t i = 0; i < gemm::step_depth(Kind); ++i) {
        rows[i] = load_widened(matrix, (first + i) * stride, first + i < end ? columns : 0);
      }
      amends = hn::Add(amends, store_step<Kind>(rows, out));
    }
    return amends;
  };
  if constexpr (Kind == Operands::wrapped) {
    for (std::int64_t first = 0; first < depth; first += gemm::leg_depth) {
      std::int32_t* const start = out + 2 * lanes;
      out += step_size;
      hn::Store(store_steps(first, std::min(first + gemm::leg_depth, depth)), d, start);
    }
  } else {
    const Ints amends = store_steps(0, depth);
    if (Kind == Operands::bytes) {
      hn::Store(amends, d, out);
    }
  }
}

template <std::int64_t Rows>
void interleave_rows(const std::int16_t* HWY_RESTRICT rows, std::int64_t stride, std::int64_t count,
                     std::int16_t* HWY_RESTRICT out) {
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t row = 0; row < Rows; ++row) {
      out[Rows * i + row] = rows[row * stride + i];
    }
  }
}

}  // namespace

void pack_panels(const std::int16_t* matrix, std::int64_t stride, const gemm::Right& packed) {
  constexpr std::array by_operands{pack_run<Operands::bytes>, pack_run<Operands::widened>,
                                   pack_run<Operands::split>, pack_run<Operands::wrapped>};
  const auto pack = by_operands[static_cast<std::size_t>(packed.operands)];
  for (std::int64_t first = 0; first < packed.columns; first += panel_columns(packed.operands)) {
    const IntPanel panel(packed, first);
    for (std::int64_t column = 0; column < panel.columns; column += lanes) {
      pack(matrix + first + column, stride, panel.columns - column, packed.depth,
           panel.data + column * vectors_of_a_run(packed.operands), panel.step_size);
    }
  }
}

void interleave_step(Operands operands, const std::int16_t* rows, std::int64_t stride,
                     std::int64_t count, std::int16_t* out) {
  (gemm::step_depth(operands) == 4 ? interleave_rows<4> : interleave_rows<2>)(rows, stride, count,
                                                                              out);
}

void copy_high_bytes(const std::int16_t* HWY_RESTRICT elements, std::int64_t count,
                     std::uint8_t* HWY_RESTRICT out) {
  for (std::int64_t i = 0; i < count; ++i) {
    out[i] = static_cast<std::uint8_t>((elements[i] >> 8) + 128);
  }
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(pack_panels);
HWY_EXPORT(interleave_step);
HWY_EXPORT(copy_high_bytes);

std::int64_t gemm::Right::bytes() const {
  return HWY_NAMESPACE::steps_of_a_panel(*this) * HWY_NAMESPACE::vectors_of_a_run(operands) *
         round_up(4 * columns, cache_line);
}

void gemm::pack(const std::int16_t* matrix, std::int64_t stride, const Right& packed) {
  HWY_DYNAMIC_DISPATCH(pack_panels)(matrix, stride, packed);
}

void gemm::interleave(Operands operands, const std::int16_t* rows, std::int64_t stride,
                      std::int64_t count, std::int16_t* out) {
  HWY_DYNAMIC_DISPATCH(interleave_step)(operands, rows, stride, count, out);
}

void gemm::take_high_bytes(Operands operands, const std::int16_t* elements, std::int64_t count,
                           std::uint8_t* out) {
  if (operands == Operands::wrapped) {
    HWY_DYNAMIC_DISPATCH(copy_high_bytes)(elements, count, out);
  }
}

}  // namespace opscope::cpu
#endif
