#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backends/device.h"
#include "engine/import/golden.h"
#include "engine/model/result.h"

namespace opscope {

struct Verification {
  std::string name;
  std::string impl;
  Verdict verdict;
};

/// Runs a golden case through each implementation that takes it (those of `impls`, if any are
/// named), in every layout. Each gets its worst verdict. If none takes it, one row says so.
std::vector<Verification> verify(Device& device, const GoldenCase& golden,
                                 std::span<const std::string> impls);

}  // namespace opscope
