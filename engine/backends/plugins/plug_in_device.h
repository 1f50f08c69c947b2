#pragma once

#include "engine/backends/device.h"
#include "engine/backends/plugins/kernel_code.h"

namespace opscope {

/// A device on which one plug-in runs. `threads` is 0 on a GPU.
///
/// It has no pace probe and pins no thread: the probe's idle threads would spin beside the kernel's
/// own, and threads that a pinned one starts would all share its CPU.
std::unique_ptr<Device> open_plug_in(std::unique_ptr<KernelCode> code, std::unique_ptr<Arena> arena,
                                     DeviceInfo info, int threads);

}  // namespace opscope
