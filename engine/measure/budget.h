#pragma once

// How much memory and time a run may take, and will.

#include <cstdint>
#include <span>

#include "engine/backends/device.h"
#include "engine/model/set_up/settings.h"
#include "engine/model/whole_model.h"

namespace opscope {

/// What a prepared case holds besides its tensors: generated code, descriptors and samples.
inline constexpr Footprint case_overhead{.host = 64 << 10};

struct MemoryBudget {
  /// Prepared cases stay resident together as long as they fit in this.
  Footprint shared;
  /// A case that needs more than `shared` runs alone if it fits in this, and is skipped otherwise.
  Footprint single;
};

/// `device_memory` is what is free on the device; 0 for the CPU. `host_memory` is what is available
/// on a server; 0 for this machine.
MemoryBudget memory_budget(const RunSettings& settings, std::int64_t device_memory,
                           std::int64_t host_memory = 0);

/// What preparing a case takes for a while, on top of its kernel: the canonical tensors and the
/// check's working copies.
struct Preparation {
  Residence residence = Residence::host;
  Footprint footprint;
};

/// On the device, if the kernel is there, the op can be checked there, and both fit in `room`. A
/// plug-in's worker cannot reach the tensors that another has on the device.
Preparation plan_preparation(const Problem& problem, const Footprint& kernel, const Footprint& room,
                             bool is_plug_in = false);

/// The least that a case needs when it runs alone in `room`.
Footprint least_need(const Problem& problem, const DeviceInfo& device, const Footprint& room);

/// Throws OutOfMemory, with both figures, unless `need` fits in `room`.
void require_room(const Footprint& need, const Footprint& room);

/// What decides how long a case takes.
struct CaseTimes {
  double checks_s = 0;  ///< Planning it, making its inputs and checking it twice, without launches.
  double launch_s = 0;

  double seconds(const RunSettings& settings) const;
};

/// Before anything is measured.
CaseTimes expected_times(const Case& one, const DeviceInfo& device, const RunSettings& settings);

struct RunEstimate {
  double seconds = 0;
  std::int64_t peak_bytes = 0;  ///< On the device that computes.
  std::size_t too_big = 0;      ///< Cases that will be skipped.
};

RunEstimate estimate_run(std::span<const Case> cases, const DeviceInfo& device,
                         const RunSettings& settings, std::span<const WholeModel> models = {});

/// "12 cases, about 15 s, peak memory about 210 MiB".
std::string describe(const RunEstimate& estimate, std::size_t cases);

}  // namespace opscope
