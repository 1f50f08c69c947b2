#pragma once

#include "engine/backends/kernel.h"
#include "engine/backends/plugins/kernel_code.h"

namespace opscope {

/// A plug-in's kernel, under the regime of docs/kernels.md. The launch that follows `poison_output`
/// gets the loaded inputs. Once it is watched, each other launch gets new values, and is timed
/// alone. `code` and `arena` must outlive it. Throws Unsupported.
std::unique_ptr<Kernel> make_guarded_kernel(KernelCode& code, Arena& arena, const Problem& problem,
                                            int threads, std::string name);

}  // namespace opscope
