#include "engine/backends/cpu/crowd_watch.h"

#include <cpuinfo.h>
#include <unistd.h>

#include <array>

namespace opscope {

bool is_crowded(const CpuLayout& layout, int threads, int others, std::int64_t streamed_bytes) {
  // A few cores together can use up the bandwidth, but one core among very many cannot.
  constexpr int telling_fraction = 8;
  const bool shares_a_core = layout.cpus > layout.cores && threads + others > layout.cores;
  const bool shares_memory = streamed_bytes > threads * layout.core_cache_bytes &&
                             others >= layout.cpus / telling_fraction;
  return others > 0 && (shares_a_core || shares_memory);
}

bool leaves_too_few_cpus(const CpuLayout& layout, int threads, int others) {
  return others > 0 && threads + others > layout.cpus;
}

CrowdWatch::CrowdWatch() : load_(std::fopen("/proc/loadavg", "re"), std::fclose) {
  if (cpuinfo_initialize()) {
    const cpuinfo_cache* const own = cpuinfo_get_l2_cache(0);
    layout_ = {static_cast<int>(cpuinfo_get_processors_count()),
               static_cast<int>(cpuinfo_get_cores_count()), own ? own->size : 0};
  }
}

int CrowdWatch::running() const {
  // It follows three averages.
  std::array<char, 80> text{};
  int count = 0;
  const bool is_read = load_ && pread(fileno(load_.get()), text.data(), text.size() - 1, 0) > 0 &&
                       std::sscanf(text.data(), "%*s %*s %*s %d", &count) == 1;
  return is_read ? count : 0;
}

bool CrowdWatch::is_crowded_now(int threads, std::int64_t streamed_bytes) const {
  return is_crowded(layout_, threads, layout_.cpus, streamed_bytes) &&
         is_crowded(layout_, threads, running() - threads, streamed_bytes);
}

}  // namespace opscope
