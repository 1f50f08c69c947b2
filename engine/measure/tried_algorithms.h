#pragma once

#include <string>
#include <vector>

#include "engine/backends/device.h"

namespace opscope {

/// The algorithms that one case has tried, and which of them are left.
class TriedAlgorithms {
 public:
  void add_failure(const Algorithm& failed);
  /// Notes that the case is about to try it.
  void begin(const std::string& name);

  bool empty() const { return descriptions_.empty(); }
  const std::string& last() const { return descriptions_.back(); }
  /// The reserve of one that failed, until it has been tried. Empty if there is none.
  const std::string& reserve() const { return reserve_; }
  /// A few of those on offer that have not been tried, in their order, and then any reserve.
  std::vector<std::string> worth_trying(std::vector<std::string> offered) const;

 private:
  std::vector<std::string> descriptions_;
  std::string reserve_;
};

}  // namespace opscope
