#pragma once

#include "engine/model/run.h"

namespace opscope {

/// A unified diff for each kernel whose source differs between the runs. Kernels are matched by
/// name, and then in the order of those left over. Empty if there is no difference.
std::string kernel_diffs(const RunInfo& a, const RunInfo& b);

}  // namespace opscope
