#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "engine/backends/cpu/cpu_ceilings.h"
#include "engine/backends/plugins/arena.h"
#include "engine/base/omp_threads.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/eviction.h"

namespace opscope {
namespace {

class HostTimer final : public Arena::Timer {
 public:
  double time_us(const std::function<void()>& prelude,
                 const std::function<void()>& launch) override {
    prelude();
    const Stopwatch watch;
    launch();
    return watch.microseconds();
  }
};

class HostArena final : public Arena {
 public:
  /// The evicting team ends with the thread that leads it. Otherwise it would spin beside a kernel
  /// that has threads of its own.
  double evict_caches() override {
    if (!evictor_) {
      evictor_.emplace(cache_bytes_of_a_core());
    }
    const Stopwatch watch;
    if (const int threads = omp_get_max_threads(); threads > 1) {
      const std::jthread leader([&] {
        const OmpThreads team(threads);
        evictor_->evict();
      });
    }
    const OmpThreads alone(1);
    evictor_->evict();
    return watch.microseconds();
  }

  FencedMemory allocate(std::int64_t bytes, TightEnd tight) override {
    constexpr std::int64_t alignment = 64;
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const std::int64_t usable = (bytes + page - 1) / page * page;
    const std::int64_t whole = usable + 2 * guard_bytes;
    void* const mapped = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
      throw std::bad_alloc();
    }
    const std::shared_ptr<void> owner(mapped, [whole](void* memory) { munmap(memory, whole); });
    std::byte* const first = static_cast<std::byte*>(mapped) + guard_bytes;
    if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) {
      throw std::bad_alloc();
    }
    const std::int64_t before =
        tight == TightEnd::back ? (usable - bytes) / alignment * alignment : 0;
    return {owner, first + before, bytes, before, usable - bytes - before};
  }

  void write(void* target, const void* source, std::int64_t bytes) override {
    std::memcpy(target, source, bytes);
  }
  void read(void* target, const void* source, std::int64_t bytes) override {
    std::memcpy(target, source, bytes);
  }
  void fill(void* target, std::uint8_t value, std::int64_t bytes) override {
    std::memset(target, value, bytes);
  }
  void swap(std::byte* one, std::byte* other, std::int64_t bytes) override {
    std::swap_ranges(one, one + bytes, other);
  }

  std::unique_ptr<Timer> make_timer() override { return std::make_unique<HostTimer>(); }

 private:
  std::optional<cpu::CacheEvictor> evictor_;
};

}  // namespace

std::unique_ptr<Arena> make_host_arena() {
  return std::make_unique<HostArena>();
}

}  // namespace opscope
