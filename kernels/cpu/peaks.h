#pragma once

#include <cstdint>

#include "kernels/cpu/instruction_set.h"

// The most that the OpenMP threads can do together, in the widest vectors in use. Each thread's
// best of many short bursts counts, so that a busy spell of the machine does not lower a ceiling.
namespace opscope::cpu {

double peak_f32_gflops();
double peak_s16_gops(DotStep step);
double peak_s8_gops(DotStep step);
/// The best of reading, writing and copying, with `bytes` for each thread. Throws std::bad_alloc.
double peak_gbps(std::int64_t bytes);

}  // namespace opscope::cpu
