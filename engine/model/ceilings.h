#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace opscope {

struct MemoryLevel {
  std::string name;        ///< "L2", "main memory".
  std::int64_t bytes = 0;  ///< What it holds for all threads together; 0 for main memory.
  double gbps = 0;
};

/// The most that a device was measured to do, with a run's threads.
struct Ceilings {
  std::map<std::string, double> gflops;  ///< By the name of the dtype.
  std::vector<MemoryLevel> levels;       ///< The smallest first.
  bool disturbed = false;                ///< Another program took CPU time, so they may be too low.
};

}  // namespace opscope
