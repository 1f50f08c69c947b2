#pragma once

#include <memory>

#include "engine/backends/cuda/library_gpu.h"

namespace opscope::test {

/// Plans with the real cuDNN for an H100 that is not there. Its memory is the host's, and it
/// carries plans out by the definition of their graphs, through the strides, ids and pointers that
/// cuDNN was given. Our own kernels are emulated. It shows nothing about cuDNN's own results or
/// speed.
std::unique_ptr<LibraryGpu> make_stand_in_gpu();

}  // namespace opscope::test
