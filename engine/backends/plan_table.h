#pragma once

#include <string>
#include <vector>

#include "engine/backends/device.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {

/// What an implementation has for each op that it takes.
template <class Planner>
struct PlanTable {
  struct Entry {
    std::string op;
    Planner planner;
    std::vector<Dtype> dtypes;  ///< Empty for all of the op's.
  };

  std::vector<Entry> entries;

  const Planner& planner_for(const Problem& problem) const {
    return find_named(entries, problem.op->name(), "op", &Entry::op).planner;
  }

  Coverage coverage() const {
    Coverage taken;
    for (const Entry& entry : entries) {
      taken[entry.op] = entry.dtypes;
    }
    return taken;
  }
};

}  // namespace opscope
