#include "kernels/cpu/pace_probe.h"

#include <array>
#include <chrono>

namespace opscope::cpu {
namespace {

// The loops are assembly, aligned and unrolled, because their time must not depend on the compiler
// or on where the linker puts them: a compiled loop took a fifth longer in one program than in
// the other.
//
// Ten independent chains keep both multiply-add ports busy, so a loop feels a sibling hyperthread
// as a convolution does. Vectors stop at 256 bits: wider ones can lower the clock.

/// Eight steps of ten vectors.
using Data = std::array<float, std::size_t{8} * 10 * 8>;
constexpr int passes = 4000;

void fma_loop(const Data& data) {
  int left = passes;
  asm volatile(R"(
      vzeroall
      vmovaps (%[data]), %%ymm10
      .p2align 6
    1:
      .irp step, 0, 1, 2, 3, 4, 5, 6, 7
      .irp chain, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
      vfmadd231ps (\step * 320 + \chain * 32)(%[data]), %%ymm10, %%ymm\chain
      .endr
      .endr
      dec %[left]
      jnz 1b
      vzeroupper)"
               : [left] "+c"(left)
               : [data] "a"(data.data()), "m"(data)
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                 "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

/// For CPUs without FMA.
void sse_loop(const Data& data) {
  int left = passes / 2;
  asm volatile(R"(
      .irp chain, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
      xorps %%xmm\chain, %%xmm\chain
      .endr
      .p2align 6
    1:
      .irp step, 0, 1, 2, 3, 4, 5, 6, 7
      .irp chain, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
      movaps (\step * 320 + \chain * 32)(%[data]), %%xmm10
      mulps %%xmm10, %%xmm10
      addps %%xmm10, %%xmm\chain
      .endr
      .endr
      dec %[left]
      jnz 1b)"
               : [left] "+c"(left)
               : [data] "a"(data.data()), "m"(data)
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                 "xmm9", "xmm10");
}

double time_loop() {
  alignas(64) Data data;
  data.fill(0.25F);
  const auto loop = __builtin_cpu_supports("fma") ? fma_loop : sse_loop;
  const auto start = std::chrono::steady_clock::now();
  loop(data);
  const auto end = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::micro>(end - start).count();
}

}  // namespace

double pace_probe_us() {
  double slowest = 0;
#pragma omp parallel reduction(max : slowest)
  slowest = time_loop();
  return slowest;
}

}  // namespace opscope::cpu
