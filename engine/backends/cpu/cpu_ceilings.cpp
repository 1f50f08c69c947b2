#include "engine/backends/cpu/cpu_ceilings.h"

#include <cpuinfo.h>
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/ops/table.h"
#include "kernels/cpu/peaks.h"

namespace opscope {
namespace {

struct Cache {
  const char* name;
  std::int64_t bytes;  ///< Of one.
  std::int64_t count;
};

std::vector<Cache> caches() {
  std::vector<Cache> found;
  const auto add = [&](const char* name, const cpuinfo_cache* first, std::uint32_t count) {
    if (first) {
      found.push_back({name, first->size, count});
    }
  };
  if (cpuinfo_initialize()) {
    add("L1", cpuinfo_get_l1d_cache(0), cpuinfo_get_l1d_caches_count());
    add("L2", cpuinfo_get_l2_cache(0), cpuinfo_get_l2_caches_count());
    add("L3", cpuinfo_get_l3_cache(0), cpuinfo_get_l3_caches_count());
  }
  return found;
}

std::vector<MemoryLevel> measure_levels(std::int64_t threads, std::int64_t room) {
  std::vector<MemoryLevel> levels;
  std::int64_t below = 0;
  for (const auto& [name, bytes, count] : caches()) {
    // Well past the level below, and well inside this one.
    const std::int64_t held = bytes * std::min(count, threads);
    levels.push_back(
        {name, held,
         cpu::peak_gbps((below > 0 ? std::min(4 * below, held / 2) : held / 2) / threads)});
    below = held;
  }
  const std::int64_t past_caches = 4 * std::max(below, cache_bytes_of_a_core());
  if (past_caches <= room) {
    levels.push_back({"main memory", 0, cpu::peak_gbps(past_caches / threads)});
  }
  return levels;
}

double integer_peak(Dtype dtype, cpu::DotStep step) {
  return dtype == Dtype::s8 ? cpu::peak_s8_gops(step) : cpu::peak_s16_gops(step);
}

/// The GFLOP/s of the fastest launch of a case, on zeros, on which chips run fastest. 0 if the
/// device cannot run it.
double best_gflops(Device& device, const std::string& key) {
  constexpr int launches = 20;
  const Case ideal = parse_key(key);
  try {
    const std::unique_ptr<Kernel> kernel = device.plan(ideal.problem, ideal.impl);
    Tensors zeros;
    for (const TensorSpec& spec : ideal.problem.inputs()) {
      zeros.emplace_back(spec);
    }
    kernel->load(zeros);
    kernel->select(0);
    double best = 0;
    for (int i = 0; i < launches; ++i) {
      best = std::max(best, ideal.problem.flops() / kernel->time_launches(1) / 1e3);
    }
    return best;
  } catch (const std::exception&) {
    return 0;
  }
}

}  // namespace

std::int64_t cache_bytes_of_a_core() {
  std::int64_t total = 0;
  for (const Cache& cache : caches()) {
    total += cache.bytes;
  }
  return std::max(total, 32 * mebibyte);
}

Ceilings measure_cpu_ceilings(Device& cpu, cpu::DotStep step, const std::vector<Dtype>& dtypes,
                              std::int64_t room) {
  Ceilings ceilings{.levels = measure_levels(cpu.threads(), room)};
  const double float_peak = cpu::peak_f32_gflops();
  for (const Dtype dtype : {Dtype::f32, Dtype::s16, Dtype::s8, Dtype::f16, Dtype::bf16}) {
    if (contains(dtypes, dtype)) {
      // oneDNN may have instructions for it that our loops do not use.
      const std::string ideal = fmt::format(
          "conv_fwd:n={},c=256,h=18,w=18,k=256,r=3,s=3,dtype={},layout=native,impl=onednn",
          cpu.threads(), name_of(dtype));
      ceilings.gflops[std::string(name_of(dtype))] = std::max(
          is_integer(dtype) ? integer_peak(dtype, step) : float_peak, best_gflops(cpu, ideal));
    }
  }
  return ceilings;
}

}  // namespace opscope
