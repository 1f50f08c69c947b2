#pragma once

#include "engine/model/run.h"

namespace opscope {

/// What one way of encoding rows comes to, as geomeans over the run's matrices.
struct Compression {
  std::int64_t bits = 0;
  bool is_stochastic = false;
  double ratio = 0;
  double error = 0;  ///< After decoding again, relative to the data.
  double gbps = 0;   ///< Of encoding.
};

/// The most bits first. Empty if the run has encoded nothing.
std::vector<Compression> find_compressions(const Run& run);

}  // namespace opscope
