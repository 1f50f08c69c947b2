#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

// All the inline PTX that our kernels use, one instruction to a function. tests/emulation has a
// twin of this header, and holds both against NVIDIA's CuTe, except for the warpgroups' part.
//
// In an `mma`, lane 4g + t of a warp has a word of each 16 bytes of terms: word t of the left
// matrix's rows g and g + 8, which alternate, and word t of the right one's column g. It has the
// sums of the same rows in the columns 2t and 2t + 1. The whole warp must call it.
#if __CUDA_ARCH__ >= 800
#define OPSCOPE_SM80_ASM(...) asm volatile(__VA_ARGS__)
#else
#define OPSCOPE_SM80_ASM(...) __trap()
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define OPSCOPE_SM90A_ASM(...) asm volatile(__VA_ARGS__)
#else
#define OPSCOPE_SM90A_ASM(...) __trap()
#endif

namespace opscope::cuda::ptx {

/// The compute capability that this code is compiled for, times ten.
__device__ constexpr int capability() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__ / 10;
#else
  return 0;
#endif
}

/// The `Grid::shared_bytes` of this block. Copies and loads of matrices work on these.
/// In a kernel without other shared memory, they start at a multiple of 1,024.
__device__ inline std::byte* shared_memory() {
  extern __shared__ __align__(128) std::byte dynamic_shared_memory[];
  return dynamic_shared_memory;
}

__device__ inline unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Starts to copy 16 bytes to shared memory. Unless the source `exists`, it writes zeros. sm_80.
__device__ inline void copy_async(void* to, const void* from, bool exists) {
  OPSCOPE_SM80_ASM(
      "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" : : "r"(shared_address(to)),
      "l"(from), "r"(exists ? 16 : 0));
}

/// Makes a group of this thread's copies since the last group. sm_80.
__device__ inline void commit_group() {
  OPSCOPE_SM80_ASM("cp.async.commit_group;");
}

/// Waits for all but this thread's `Left` latest groups. sm_80.
template <int Left>
__device__ void wait_group() {
  OPSCOPE_SM80_ASM("cp.async.wait_group %0;" : : "n"(Left) : "memory");
}

/// Four 8×8 matrices of 16-bit elements. Lane l points at row l % 8 of matrix l / 8, and gets word
/// l % 4 of row l / 4 of each.
__device__ inline std::array<unsigned, 4> load_matrices(const void* row) {
  std::array<unsigned, 4> words{};
  asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row)));
  return words;
}

/// The same, with each matrix transposed.
__device__ inline std::array<unsigned, 4> load_transposed_matrices(const void* row) {
  std::array<unsigned, 4> words{};
  asm volatile("ldmatrix.sync.aligned.x4.trans.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row)));
  return words;
}

#define OPSCOPE_BY_SIGNS(instruction)                         \
  if constexpr (std::is_signed_v<A> && std::is_signed_v<B>) { \
    instruction("s8.s8");                                     \
  } else if constexpr (std::is_signed_v<A>) {                 \
    instruction("s8.u8");                                     \
  } else if constexpr (std::is_signed_v<B>) {                 \
    instruction("u8.s8");                                     \
  } else {                                                    \
    instruction("u8.u8");                                     \
  }

/// Adds the product of 16×32 bytes of type `A` and 32×8 of type `B`. sm_80.
template <class A, class B>
__device__ void mma_m16n8k32(std::array<int, 4>& sums, const std::array<unsigned, 4>& a,
                             const std::array<unsigned, 2>& b) {
#define OPSCOPE_MMA(types)                                                                      \
  OPSCOPE_SM80_ASM(                                                                             \
      "mma.sync.aligned.m16n8k32.row.col.s32." types                                            \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+r"(sums[0]),   \
      "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), \
      "r"(b[0]), "r"(b[1]))
  OPSCOPE_BY_SIGNS(OPSCOPE_MMA)
#undef OPSCOPE_MMA
}

/// The same for 8×16 and 16×8 bytes, so for the rows g alone.
template <class A, class B>
__device__ void mma_m8n8k16(int& first, int& second, unsigned a, unsigned b) {
#define OPSCOPE_MMA(types)                                   \
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32." types \
               ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};"        \
               : "+r"(first), "+r"(second)                   \
               : "r"(a), "r"(b))
  OPSCOPE_BY_SIGNS(OPSCOPE_MMA)
#undef OPSCOPE_MMA
}

/// Adds the product of 16×16 and 16×8 floats of type `T`, which is f16 or bf16. sm_80.
template <class T>
__device__ void mma_m16n8k16(std::array<float, 4>& sums, const std::array<unsigned, 4>& a,
                             const std::array<unsigned, 2>& b) {
#define OPSCOPE_MMA(types)                                                                      \
  OPSCOPE_SM80_ASM(                                                                             \
      "mma.sync.aligned.m16n8k16.row.col.f32." types                                            \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(sums[0]),   \
      "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), \
      "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<T, __half>) {
    OPSCOPE_MMA("f16.f16");
  } else {
    OPSCOPE_MMA("bf16.bf16");
  }
#undef OPSCOPE_MMA
}

/// The same for 16×8 and 8×8 f16.
__device__ inline void mma_m16n8k8(std::array<float, 4>& sums, const std::array<unsigned, 2>& a,
                                   unsigned b) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(b));
}

// A *warpgroup* is four neighbouring warps, which must all call these. They need sm_90a. Products
// go on in the background, and until they are waited for, their sums and factors must be left
// alone.

/// A lane's share of its warp's 16 rows by 128 columns, as 16 results of an `mma`.
using GroupSums = std::array<std::array<float, 4>, 16>;

#define OPSCOPE_FOUR(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define OPSCOPE_SIXTEEN(i) \
  OPSCOPE_FOUR(i), OPSCOPE_FOUR((i) + 1), OPSCOPE_FOUR((i) + 2), OPSCOPE_FOUR((i) + 3)
#define OPSCOPE_SUMS OPSCOPE_SIXTEEN(0), OPSCOPE_SIXTEEN(4), OPSCOPE_SIXTEEN(8), OPSCOPE_SIXTEEN(12)

/// Lets later products read what this thread has put into shared memory.
__device__ inline void share_with_products() {
  OPSCOPE_SM90A_ASM("fence.proxy.async.shared::cta;" : : : "memory");
}

/// Lets later products read the sums as they are now.
__device__ inline void wgmma_fence(GroupSums& sums) {
  OPSCOPE_SM90A_ASM("wgmma.fence.sync.aligned;" : OPSCOPE_SUMS : : "memory");
}

/// Starts to add the product of 64×16 and 16×128 floats of type `T`. Each warp has 16 rows of the
/// left one, as in an `mma`. Each column of the right one lies in 128 bytes of shared memory, from
/// a multiple of 1,024 on, with its packs of 16 bytes at `pack ^ column % 8`. `b` is in column 0.
template <class T>
__device__ void wgmma_m64n128k16(GroupSums& sums, const std::array<unsigned, 4>& a, const void* b) {
  constexpr std::uint64_t layout = 1ULL << 62 | 1024ULL / 16 << 32 | 1ULL << 16;
  [[maybe_unused]] const std::uint64_t descriptor = layout | shared_address(b) / 16;
#define OPSCOPE_MMA(types)                                                                \
  OPSCOPE_SM90A_ASM(                                                                      \
      "wgmma.mma_async.sync.aligned.m64n128k16.f32." types                                \
      " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "          \
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "  \
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "  \
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, " \
      "{%64, %65, %66, %67}, %68, 1, 1, 1, 0;" : OPSCOPE_SUMS : "r"(a[0]),                \
      "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor))
  if constexpr (std::is_same_v<T, __half>) {
    OPSCOPE_MMA("f16.f16");
  } else {
    OPSCOPE_MMA("bf16.bf16");
  }
#undef OPSCOPE_MMA
}

/// Ends a batch of products.
__device__ inline void wgmma_commit() {
  OPSCOPE_SM90A_ASM("wgmma.commit_group.sync.aligned;" : : : "memory");
}

/// Waits for all batches.
__device__ inline void wgmma_wait(GroupSums& sums) {
  OPSCOPE_SM90A_ASM("wgmma.wait_group.sync.aligned 0;" : OPSCOPE_SUMS : : "memory");
}

/// (bits & mask) ^ flips. The compiler would spend an instruction on each constant.
__device__ inline unsigned mask_and_flip(unsigned bits, unsigned mask, unsigned flips) {
  constexpr int truth_table = (0xF0 & 0xCC) ^ 0xAA;
  asm("lop3.b32 %0, %0, %1, %2, %3;" : "+r"(bits) : "r"(mask), "r"(flips), "n"(truth_table));
  return bits;
}

/// Good to about one unit in the last place, for a normal number.
__device__ inline float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/// The whole GPU's clock, which goes on while another process has the GPU.
__device__ inline std::int64_t nanoseconds() {
  std::int64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace opscope::cuda::ptx

#undef OPSCOPE_BY_SIGNS
#undef OPSCOPE_FOUR
#undef OPSCOPE_SIXTEEN
#undef OPSCOPE_SM80_ASM
#undef OPSCOPE_SM90A_ASM
#undef OPSCOPE_SUMS
