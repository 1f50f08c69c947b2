// One kernel for each instruction, through kernels/cuda/ptx.h or, with WITH_CUTE, through NVIDIA's
// CuTe. `same_as_cute` compiles it both ways, and the machine code must be the same.

#include "kernels/cuda/ptx.h"

#include <cstdint>
#ifdef WITH_CUTE
#include <cute/arch/copy_sm75.hpp>
#include <cute/arch/copy_sm80.hpp>
#include <cute/arch/mma_sm75.hpp>
#include <cute/arch/mma_sm80.hpp>
#define EITHER(ours, ...) cute::__VA_ARGS__
#else
#define EITHER(ours, ...) ours
#endif

namespace ptx = opscope::cuda::ptx;
using S8 = std::int8_t;
using U8 = std::uint8_t;

template <class Sum>
struct Registers {
  std::array<Sum, 4> d;
  std::array<unsigned, 4> a;
  std::array<unsigned, 2> b;
};

#define KERNEL(name, Sum, ...)                                              \
  extern "C" __global__ void name(Registers<Sum>* all) {                    \
    Registers<Sum> own = all[threadIdx.x];                                  \
    auto& [d, a, b] = own;                                                  \
    [[maybe_unused]] auto* const u = reinterpret_cast<unsigned*>(d.data()); \
    __VA_ARGS__;                                                            \
    all[threadIdx.x] = own;                                                 \
  }
#define ALL(c) c[0], c[1], c[2], c[3], a[0], a[1], a[2], a[3], b[0], b[1], c[0], c[1], c[2], c[3]

#define BYTES(A, B)                                                                               \
  KERNEL(m16n8k32_##A##B, int,                                                                    \
         EITHER((ptx::mma_m16n8k32<A, B>(d, a, b)), SM80_16x8x32_S32##A##B##S32_TN::fma(ALL(u)))) \
  KERNEL(m8n8k16_##A##B, int,                                                                     \
         EITHER((ptx::mma_m8n8k16<A, B>(d[0], d[1], a[0], b[0])),                                 \
                SM80_8x8x16_S32##A##B##S32_TN::fma(u[0], u[1], a[0], b[0], u[0], u[1])))
BYTES(S8, S8)
BYTES(S8, U8)
BYTES(U8, S8)
BYTES(U8, U8)
KERNEL(m16n8k16_f16, float,
       EITHER(ptx::mma_m16n8k16<__half>(d, a, b), SM80_16x8x16_F32F16F16F32_TN::fma(ALL(d))))
KERNEL(m16n8k16_bf16, float,
       EITHER(ptx::mma_m16n8k16<__nv_bfloat16>(d, a, b),
              SM80_16x8x16_F32BF16BF16F32_TN::fma(ALL(d))))
KERNEL(m16n8k8, float,
       EITHER(ptx::mma_m16n8k8(d, {a[0], a[1]}, b[0]),
              SM75_16x8x8_F32F16F16F32_TN::fma(d[0], d[1], d[2], d[3], a[0], a[1], b[0], d[0], d[1],
                                               d[2], d[3])))

#define ROW (ptx::shared_memory() + b[0])
#define CUTE_ROW *reinterpret_cast<cute::uint128_t*>(ROW)
KERNEL(load, int,
       EITHER(a = ptx::load_matrices(ROW),
              SM75_U32x4_LDSM_N::copy(CUTE_ROW, a[0], a[1], a[2], a[3])))
KERNEL(load_transposed, int,
       EITHER(a = ptx::load_transposed_matrices(ROW),
              SM75_U16x8_LDSM_T::copy(CUTE_ROW, a[0], a[1], a[2], a[3])))
KERNEL(copy, int,
       EITHER(ptx::copy_async(ROW, all + b[1], a[0] != 0),
              SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<cute::uint128_t>::copy(
                  *reinterpret_cast<cute::uint128_t*>(all + b[1]), CUTE_ROW, a[0] != 0)),
       EITHER(ptx::commit_group(), cp_async_fence()),
       EITHER(ptx::wait_group<1>(), cp_async_wait<1>()))
