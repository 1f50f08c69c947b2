#include "engine/backends/device.h"

#include "engine/base/names.h"
#include "engine/problem/operator.h"

namespace opscope {

bool ImplementationInfo::covers(const Problem& problem) const {
  return contains(ops, problem.op->name()) && (dtypes.empty() || contains(dtypes, problem.dtype));
}

}  // namespace opscope
