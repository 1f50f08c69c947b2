#include "kernels/cpu/pace_probe.h"

#include <algorithm>
#include <array>
#include <chrono>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pace_probe.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Ten independent chains keep both multiply-add ports busy, so the loop feels a sibling
/// hyperthread as a convolution does. Vectors stop at 256 bits: wider ones can lower the clock.
double time_probe_loop() {
  constexpr std::size_t chains = 10;
  constexpr std::size_t steps = 32;
  constexpr int passes = 1000;
  const hn::CappedTag<float, 8> d;
  alignas(64) std::array<float, chains * steps * 8> data;
  data.fill(0.25F);
  std::array<hn::Vec<decltype(d)>, chains> sums;
  sums.fill(hn::Zero(d));
  const auto factor = hn::Set(d, 0.75F);

  const auto start = std::chrono::steady_clock::now();
  for (int pass = 0; pass < passes; ++pass) {
    asm volatile("" : : "r"(data.data()) : "memory");  // The loads must really happen.
    for (std::size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 10
      for (std::size_t i = 0; i < chains; ++i) {
        sums[i] = hn::MulAdd(hn::Load(d, &data[(step * chains + i) * 8]), factor, sums[i]);
      }
    }
  }
  auto total = hn::Zero(d);
#pragma GCC unroll 10
  for (const auto& sum : sums) {
    total = hn::Add(total, sum);
  }
  hn::Store(total, d, data.data());
  asm volatile("" : : "r"(data.data()) : "memory");
  const auto end = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::micro>(end - start).count();
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(time_probe_loop);

double pace_probe_us() {
  double slowest = 0;
#pragma omp parallel reduction(max : slowest)
  slowest = HWY_DYNAMIC_DISPATCH(time_probe_loop)();
  return slowest;
}

}  // namespace opscope::cpu
#endif
