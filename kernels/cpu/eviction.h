#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace opscope::cpu {

/// Pushes other data out of the caches of every OpenMP thread.
class CacheEvictor {
 public:
  /// `cache_bytes` is the most that one core can keep, at all levels together.
  explicit CacheEvictor(std::int64_t cache_bytes);

  void evict() const;

 private:
  std::vector<std::uint8_t> ballast_;
};

/// Takes just these bytes out of every cache.
void flush_from_caches(std::span<const std::byte> bytes);

}  // namespace opscope::cpu
