#pragma once

#include <functional>
#include <memory>

#include "engine/backends/registry.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {

/// One way to compute on the CPU. Its functions get only problems that it covers.
struct CpuImplementation {
  ImplementationInfo info;
  /// Throws Unsupported.
  std::function<std::unique_ptr<Kernel>(const Problem&, const DeviceOptions&)> plan;
  /// The names that `DeviceOptions::algorithm` can take. Left out where there is no choice.
  std::function<std::vector<std::string>(const Problem&, const DeviceOptions&)> algorithms;
};

/// What a library brings to the CPU.
struct CpuLibrary {
  std::vector<CpuImplementation> implementations;
  std::vector<Dtype> dtypes;  ///< Those that it can run on this CPU.
  MachineRecord record;
};

/// A registry's entry. `load` gets the same options each time in one process.
Backend cpu_backend(std::string name, const std::function<CpuLibrary(const DeviceOptions&)>& load);

/// One per physical core, within the affinity mask, the container's quota and OMP_NUM_THREADS.
int default_threads();

/// Naming an instruction set rules out its later extensions.
cpu::DotStep allowed_dot_step(const DeviceOptions& options,
                              cpu::DotStep best = cpu::best_dot_step());

DeviceInfo describe_cpu(const CpuLibrary& library);
std::unique_ptr<Device> open_cpu(CpuLibrary library, const DeviceOptions& options);

}  // namespace opscope
