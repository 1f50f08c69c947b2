#include "engine/backends/device.h"

#include "engine/base/names.h"
#include "engine/problem/operator.h"

namespace opscope {

Coverage covering(const std::vector<std::string>& ops, const std::vector<Dtype>& dtypes) {
  Coverage coverage;
  for (const std::string& op : ops) {
    coverage[op] = dtypes;
  }
  return coverage;
}

bool ImplementationInfo::knows(const Problem& problem) const {
  return coverage.contains(problem.op->name());
}

bool ImplementationInfo::covers(const Problem& problem) const {
  const auto found = coverage.find(problem.op->name());
  return found != coverage.end() &&
         (found->second.empty() || contains(found->second, problem.dtype));
}

void ImplementationInfo::require(const Problem& problem) const {
  if (!covers(problem)) {
    throw Unsupported(name + " has no " + std::string(name_of(problem.dtype)) + ' ' +
                      std::string(problem.op->name()));
  }
}

}  // namespace opscope
