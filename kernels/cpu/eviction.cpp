#include "kernels/cpu/eviction.h"

#include <cpuid.h>
#include <immintrin.h>

#include <algorithm>

namespace opscope::cpu {
namespace {

constexpr std::size_t line_bytes = 64;

/// Unlike CLFLUSH, it need not wait for the line before.
[[gnu::target("clflushopt")]] void flush_line_unordered(const void* byte) {
  _mm_clflushopt(const_cast<void*>(byte));
}

}  // namespace

// Caches do not drop their oldest line strictly, so once their size is not enough. The bytes are
// not zeros, which the system could back with one shared page.
CacheEvictor::CacheEvictor(std::int64_t cache_bytes) : ballast_(3 * cache_bytes, 1) {}

void CacheEvictor::evict() const {
  // It only reads, so the next launch has no write-backs to wait for.
  const volatile std::uint8_t* const bytes = ballast_.data();
#pragma omp parallel
  for (std::size_t i = 0; i < ballast_.size(); i += line_bytes) {
    static_cast<void>(+bytes[i]);
  }
}

void flush_from_caches(std::span<const std::byte> bytes) {
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
  for (std::size_t i = 0; i < bytes.size() + line_bytes; i += line_bytes) {
    const std::byte* const byte = &bytes[std::min(i, bytes.size() - 1)];
    if ((features & bit_CLFLUSHOPT) != 0) {
      flush_line_unordered(byte);
    } else {
      _mm_clflush(byte);
    }
  }
  _mm_mfence();
}

}  // namespace opscope::cpu
