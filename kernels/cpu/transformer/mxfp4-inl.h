// The values of mxfp4's codes. Highway includes this once for each instruction set.

#if defined(OPSCOPE_MXFP4_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_MXFP4_INL_H
#undef OPSCOPE_MXFP4_INL_H
#else
#define OPSCOPE_MXFP4_INL_H
#endif

#include "kernels/cpu/vectors-inl.h"
#include "kernels/weight_blocks.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// Each byte, which must be a code, becomes twice its value plus `Offset`.
template <int Offset>
HWY_INLINE Ints look_up_mxfp4(Ints codes) {
  alignas(16) static constexpr auto table = [] {
    std::array<std::int8_t, 16> values{};
    for (int code = 0; code < 16; ++code) {
      values.at(code) = static_cast<std::int8_t>(doubled_mxfp4(code) + Offset);
    }
    return values;
  }();
  const hn::Repartition<std::int8_t, IntTag> bytes;
  return hn::BitCast(IntTag(), hn::TableLookupBytes(hn::LoadDup128(bytes, table.data()),
                                                    hn::BitCast(bytes, codes)));
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
