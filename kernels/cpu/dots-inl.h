// The steps of the integer dot products. Highway includes this once for each instruction set.
//
// They are in assembly for two reasons. Highway has no VNNI without extensions that some CPUs with
// VNNI lack. And a register tile has room for only one product at a time, which the compiler does
// not see: with intrinsics it spills the sums, at half the speed.

#if defined(OPSCOPE_DOTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_DOTS_INL_H
#undef OPSCOPE_DOTS_INL_H
#else
#define OPSCOPE_DOTS_INL_H
#endif

#include <hwy/highway.h>

#include <cstring>

#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// The vectors of sums in a row of a register tile. AVX-512 has twice the registers.
inline constexpr std::int64_t tile_vectors = lanes == 16 ? 4 : 2;

/// The four bytes at `from`, in every lane.
HWY_INLINE Ints broadcast_step(const void* from) {
  std::int32_t bits = 0;
  std::memcpy(&bits, from, sizeof(bits));
  return hn::Set(IntTag(), bits);
}

/// Adds the two products of each lane's signed 16-bit halves to its sum, which may wrap.
template <DotStep Step>
HWY_INLINE Ints add_word_products(Ints a, Ints b, Ints sums) {
  auto sum = sums.raw;  // As an operand, the member itself would be kept in memory.
  [[maybe_unused]] decltype(sum) product;
#if HWY_TARGET == HWY_SSE4
  asm("movdqa %2, %1; pmaddwd %3, %1; paddd %1, %0"
      : "+x"(sum), "=&x"(product)
      : "x"(a.raw), "x"(b.raw));
#else
  if constexpr (Step == DotStep::plain) {
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(product)
        : "v"(a.raw), "v"(b.raw));
  } else if constexpr (HWY_TARGET == HWY_AVX2) {
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum) : "x"(a.raw), "x"(b.raw));
  } else {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a.raw), "v"(b.raw));
  }
#endif
  return {sum};
}

/// VNNI's step: adds the four products of each lane's bytes to its sum, which may wrap.
HWY_INLINE Ints add_byte_products(Ints unsigned_bytes, Ints signed_bytes, Ints sums) {
#if HWY_TARGET == HWY_SSE4
  const hn::Repartition<std::int16_t, IntTag> words;
  const auto add_upper_bytes = [&](Ints a, Ints b) HWY_ATTR {
    const auto a_upper = hn::ShiftRight<8>(hn::BitCast(hn::RebindToUnsigned<decltype(words)>(), a));
    const auto b_upper = hn::ShiftRight<8>(hn::BitCast(words, b));
    sums = add_word_products<DotStep::plain>(hn::BitCast(IntTag(), a_upper),
                                             hn::BitCast(IntTag(), b_upper), sums);
  };
  add_upper_bytes(unsigned_bytes, signed_bytes);
  add_upper_bytes(hn::ShiftLeft<8>(unsigned_bytes), hn::ShiftLeft<8>(signed_bytes));
  return sums;
#else
  auto sum = sums.raw;
  if constexpr (HWY_TARGET == HWY_AVX2) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
  } else {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
  }
  return {sum};
#endif
}

/// Adds two products of bytes to each of a lane's 16-bit halves. With unsigned bytes below 16,
/// these hold the sums of eight steps.
HWY_INLINE Ints add_nibble_products(Ints nibbles, Ints signed_bytes, Ints halves) {
  auto sum = halves.raw;
  decltype(sum) product;
#if HWY_TARGET == HWY_SSE4
  asm("movdqa %2, %1; pmaddubsw %3, %1; paddw %1, %0"
      : "+x"(sum), "=&x"(product)
      : "x"(nibbles.raw), "x"(signed_bytes.raw));
#else
  asm("vpmaddubsw %3, %2, %1; vpaddw %1, %0, %0"
      : "+v"(sum), "=&v"(product)
      : "v"(nibbles.raw), "v"(signed_bytes.raw));
#endif
  return {sum};
}

/// The sum of each lane's two 16-bit halves, times those of `factors`.
HWY_INLINE Ints join_halves(Ints halves, Ints factors) {
  const hn::Repartition<std::int16_t, IntTag> words;
  Ints unused = hn::Zero(IntTag());
  return hn::ReorderWidenMulAccumulate(IntTag(), hn::BitCast(words, halves),
                                       hn::BitCast(words, factors), hn::Zero(IntTag()), unused);
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
