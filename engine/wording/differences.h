#pragma once

#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

/// A fact in which two runs differ. A side that lacks it is empty.
struct Difference {
  std::string name;
  std::string a;
  std::string b;

  /// "onednn 2.6.3 → 3.1.1".
  std::string describe() const;
};

std::vector<Difference> differences_between(const MachineRecord& a, const MachineRecord& b);

/// In hardware, versions and settings.
std::vector<Difference> differences_between(const Run& a, const Run& b);

}  // namespace opscope
