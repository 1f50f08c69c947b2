#pragma once

#include <malloc.h>

namespace opscope::gui {

/// Call it before any thread starts. Reports are made on one thread after another, and with a heap
/// for each, a large run would take twice the memory. Kernels run in other processes.
inline void share_one_heap() {
  mallopt(M_ARENA_MAX, 1);
}

}  // namespace opscope::gui
