#pragma once

#include <memory>

#include "engine/backends/kernel.h"

namespace opscope {

/// A kernel whose candidates are other kernels for the same problem, the favourite first.
std::unique_ptr<Kernel> kernel_of_alternatives(std::vector<std::unique_ptr<Kernel>> kernels);

}  // namespace opscope
