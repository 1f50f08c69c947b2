#pragma once

#include "engine/backends/kernel.h"
#include "engine/protocol/worker_calls.h"
#include "engine/supervisor/workers/worker.h"

namespace opscope {

/// How long a case's steps may take before its worker counts as hung.
struct Patience {
  double launch_s;    ///< Also for planning.
  double transfer_s;  ///< For loading and reading, which a short --timeout is not meant to cut.
};

/// Far beyond what the slowest honest kernel needs on a busy machine.
Patience patience_for(const Problem& problem, const DeviceOptions& options, bool profiled,
                      bool is_plug_in);

/// The supervisor's end of a kernel that `worker` has planned. `range` is the name under which a
/// profiler is to show the next launch, if any, and must outlive it.
std::unique_ptr<Kernel> make_worker_kernel(std::shared_ptr<Worker> worker,
                                           const worker_calls::KernelState& planned, int threads,
                                           Patience patience, const std::string& range);

}  // namespace opscope
