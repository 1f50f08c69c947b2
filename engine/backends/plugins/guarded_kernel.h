#pragma once

#include "engine/backends/cpu/wait_watch.h"
#include "engine/backends/kernel.h"
#include "engine/backends/plugins/kernel_code.h"
#include "engine/backends/plugins/time_guard.h"

namespace opscope {

/// What the kernels of one plug-in share.
struct PlugInHome {
  std::unique_ptr<Arena> arena;
  std::unique_ptr<KernelCode> code;
  /// Of the kernel that ran last. A function may return a buffer that serves all of its problems,
  /// so this is called before another kernel runs.
  std::weak_ptr<std::function<void()>> put_output_away;
  /// All that must leave the caches before the next cold launch. Empty for everything.
  std::vector<std::span<const std::byte>> cold_memory;
  bool shares_our_team = false;          ///< As the binding that launches next says.
  std::optional<FamilyClock> cpu_clock;  ///< Empty when it is time to look for new threads.
  std::optional<WaitWatch> own_waits;    ///< Of the thread that launches.
  /// Whether the last batch did much of its work on new threads or in other processes, whose waits
  /// for a CPU cannot be read.
  bool hides_waits = false;
  double unfair_us = 0;  ///< The time of launches that took more threads, until it is asked for.
};

/// A plug-in's kernel, under the regime of docs/appendix.md. The launch that follows
/// `poison_output` gets the loaded inputs. Once it is watched, each other launch gets new values,
/// and is timed alone. `home` must outlive it. Throws Unsupported.
std::unique_ptr<Kernel> make_guarded_kernel(PlugInHome& home, const Problem& problem, int threads,
                                            std::string name, std::string combination = "");

}  // namespace opscope
