#pragma once

#include <cstdint>

namespace opscope::test {

/// What goes wrong in faulty_backends.cpp for a row of this many columns. "Later" is after the
/// check.
enum class Fault : std::uint8_t {
  none = 101,
  none_either,
  segfault,
  segfault_later,
  abort,
  exit,
  out_of_memory_kill,
  hang,
  hang_later,
  crash_in_planning,
  crashes_once,
  first_algorithm_crashes,
  first_algorithm_errs,
  first_algorithm_is_wrong,
  prints,
  sticky_gpu_error,
  wrong_later,
};

}  // namespace opscope::test
