#pragma once

#include <omp.h>

namespace opscope {

/// Sets the calling thread's number of OpenMP threads for as long as it lives. 0 leaves it.
class OmpThreads {
 public:
  explicit OmpThreads(int count) { omp_set_num_threads(count > 0 ? count : before_); }
  OmpThreads(const OmpThreads&) = delete;
  OmpThreads& operator=(const OmpThreads&) = delete;
  ~OmpThreads() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

}  // namespace opscope
