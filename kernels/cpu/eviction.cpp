#include "kernels/cpu/eviction.h"

namespace opscope::cpu {

// Caches do not drop their oldest line strictly, so once their size is not enough. The bytes are
// not zeros, which the system could back with one shared page.
CacheEvictor::CacheEvictor(std::int64_t cache_bytes) : ballast_(3 * cache_bytes, 1) {}

void CacheEvictor::evict() const {
  constexpr std::size_t line_bytes = 64;
  // It only reads, so the next launch has no write-backs to wait for.
  const volatile std::uint8_t* const bytes = ballast_.data();
#pragma omp parallel
  for (std::size_t i = 0; i < ballast_.size(); i += line_bytes) {
    static_cast<void>(+bytes[i]);
  }
}

}  // namespace opscope::cpu
