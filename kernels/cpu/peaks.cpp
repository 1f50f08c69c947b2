#include "kernels/cpu/peaks.h"

#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <new>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/peaks.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

/// Enough independent chains to hide the latency of two ports.
constexpr int chains = 12;
constexpr int steps_per_burst = 20'000;

/// Makes the compiler take a vector as used and changed.
template <class Vector>
HWY_INLINE void hide(Vector& vector) {
  if constexpr (HWY_TARGET <= HWY_SSE4) {
    auto raw = vector.raw;  // As an operand, the member itself would be kept in memory.
    asm volatile("" : "+v"(raw));
    vector.raw = raw;
  }
}

/// `burst` does `work` on each thread. Returns billions a second.
template <class Burst>
double best_rate(int bursts, double work, const Burst& burst) {
  double total = 0;
#pragma omp parallel reduction(+ : total)
  for (int i = 0; i < bursts; ++i) {
#pragma omp barrier
    const double start = omp_get_wtime();
    burst();
    total = std::max(total, work / (omp_get_wtime() - start) / 1e9);
  }
  return total;
}

template <class Vector, class Step>
HWY_INLINE void run_chains(Vector start, const Step& step) {
  std::array<Vector, chains> sums;
  sums.fill(start);
  for (int i = 0; i < steps_per_burst; ++i) {
#pragma GCC unroll 12
    for (Vector& sum : sums) {
      sum = step(sum);
      hide(sum);
    }
  }
}

HWY_NOINLINE void multiply_add_floats() {
  Floats factor = hn::Set(FloatTag(), 0.5F);
  hide(factor);
  run_chains(factor, [&](Floats sum) HWY_ATTR { return hn::MulAdd(sum, factor, factor); });
}

HWY_NOINLINE void multiply_add_words() {
  auto factor = hn::Set(hn::ScalableTag<std::int16_t>(), 3);
  Ints odd = hn::Zero(IntTag());
  run_chains(odd, [&](Ints sum) HWY_ATTR {
    hide(factor);
    return hn::ReorderWidenMulAccumulate(IntTag(), factor, factor, sum, odd);
  });
}

/// Bytes take two multiplying instructions for twice the products of words, and half as many
/// additions. So the multipliers alone set their limit.
HWY_NOINLINE void multiply_words() {
  const auto factor = hn::Set(hn::ScalableTag<std::int16_t>(), 3);
  Ints odd = hn::Zero(IntTag());
  run_chains(hn::Set(IntTag(), 1), [&](Ints last) HWY_ATTR {
    return hn::ReorderWidenMulAccumulate(IntTag(),
                                         hn::BitCast(hn::DFromV<decltype(factor)>(), last), factor,
                                         hn::Zero(IntTag()), odd);
  });
}

template <bool Bytes>
HWY_NOINLINE void run_vnni_steps() {
  Ints factor = hn::Set(IntTag(), 0x01020304);
  hide(factor);
  run_chains(factor, [&](Ints sum) HWY_ATTR {
    return Bytes ? add_byte_products(factor, factor, sum)
                 : add_word_products<DotStep::vnni>(factor, factor, sum);
  });
}

/// Where each lane of an instruction makes `products`.
double rate_of(void (*burst)(), double products) {
  return best_rate(150, 2 * products * lanes * chains * steps_per_burst, burst);
}

double f32_rate() {
  return rate_of(multiply_add_floats, 1);
}

double s16_rate(DotStep step) {
  return rate_of(step == DotStep::vnni ? run_vnni_steps<false> : multiply_add_words, 2);
}

double s8_rate(DotStep step) {
  return step == DotStep::vnni ? rate_of(run_vnni_steps<true>, 4) : rate_of(multiply_words, 2);
}

/// A pass that only reads or only writes covers all of `data`. A copy goes from half to half.
template <bool Reads, bool Writes>
HWY_NOINLINE void pass_over(float* data, std::int64_t count, std::int64_t passes) {
  const FloatTag d;
  const std::int64_t length = Reads && Writes ? count / 2 : count;
  float* const target = data + (count - length);
  Floats value = hn::Set(d, 1);
  for (std::int64_t pass = 0; pass < passes; ++pass) {
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < length; i += lanes) {
      value = Reads ? hn::Load(d, data + i) : value;
      hide(value);
      if constexpr (Writes) {
        hn::Store(value, d, target + i);
      }
    }
    asm volatile("" ::: "memory");
  }
}

double memory_rate(std::int64_t bytes) {
  constexpr std::int64_t least_burst_bytes = 8 << 20;
  const std::int64_t count = std::max<std::int64_t>(bytes / 4096, 1) * 1024;
  const std::int64_t passes = std::max<std::int64_t>(least_burst_bytes / bytes, 1);
  const std::size_t size = count * omp_get_max_threads() * sizeof(float);
  void* const memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  madvise(memory, size, MADV_HUGEPAGE);
  double best = 0;
  // Writing comes first, so that each thread has pages of its own to read.
  for (const auto pass : {pass_over<false, true>, pass_over<true, false>, pass_over<true, true>}) {
    const auto burst = [&] {
      pass(static_cast<float*>(memory) + count * omp_get_thread_num(), count, passes);
    };
    best = std::max(best,
                    best_rate(passes > 1 ? 20 : 3, 4 * static_cast<double>(count * passes), burst));
  }
  munmap(memory, size);
  return best;
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(f32_rate);
HWY_EXPORT(s16_rate);
HWY_EXPORT(s8_rate);
HWY_EXPORT(memory_rate);

double peak_f32_gflops() {
  return HWY_DYNAMIC_DISPATCH(f32_rate)();
}

double peak_s16_gops(DotStep step) {
  return HWY_DYNAMIC_DISPATCH(s16_rate)(step);
}

double peak_s8_gops(DotStep step) {
  return HWY_DYNAMIC_DISPATCH(s8_rate)(step);
}

double peak_gbps(std::int64_t bytes) {
  return HWY_DYNAMIC_DISPATCH(memory_rate)(bytes);
}

}  // namespace opscope::cpu
#endif
