#pragma once

#include <vector>

#include "engine/backends/registry.h"

namespace opscope::test {

/// The CPU's libraries, with real outputs and scripted times, so that a test ends alike however
/// busy the machine is. A launch takes 20 µs, and more for its FLOPs and its bytes.
/// SCRIPTED_SLOWDOWN multiplies that, and with SCRIPTED_BUSY each launch has waited for a CPU.
std::vector<Backend> scripted_backends();

enum class Launches : std::uint8_t {
  scripted,
  real  ///< Each runs, and takes its own time. Only the waits and the ceilings are scripted.
};

/// Another back end, likewise.
Backend on_script(Backend backend, Launches launches = Launches::scripted);

}  // namespace opscope::test
