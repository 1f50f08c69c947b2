#pragma once

#include <string>
#include <vector>

#include "engine/backends/device.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {

/// What an implementation has for each op that it takes.
template <class Planner>
class PlanTable {
 public:
  struct Entry {
    std::vector<std::string> ops;
    Planner planner;
    std::vector<Dtype> dtypes;  ///< Empty for all of each op's.
  };

  PlanTable(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) {
      for (const std::string& op : entry.ops) {
        planners_.emplace_back(op, entry.planner);
        coverage_[op] = entry.dtypes;
      }
    }
  }

  const Planner& planner_for(const Problem& problem) const {
    return find_named(planners_, problem.op->name, "op", &OpPlanner::first).second;
  }
  const Coverage& coverage() const { return coverage_; }

 private:
  using OpPlanner = std::pair<std::string, Planner>;

  std::vector<OpPlanner> planners_;
  Coverage coverage_;
};

}  // namespace opscope
