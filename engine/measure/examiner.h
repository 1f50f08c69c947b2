#pragma once

#include "engine/backends/device.h"
#include "engine/check/check.h"

namespace opscope {

/// Judges one case's outputs, each time on another sample of their elements. A wrong one's verdict
/// says where it is wrong. Its functions throw what the kernel throws, and Stopped.
class Examiner {
 public:
  /// `seed` decides all of its choices; with 0 it takes a fresh one. `problem` must outlive it.
  Examiner(const Problem& problem, std::int64_t seed);

  /// Another of the numbers that follow from its seed.
  std::uint64_t next_seed();

  /// A launch from `launch_poisoned`, of a kernel that has `inputs`.
  Verdict judge(Kernel& kernel, const Tensors& inputs, const CheckedLaunch& launch,
                const std::stop_token& stop);
  /// More launches on the inputs that gave the valid outputs `right`. Most kernels repeat them bit
  /// for bit, and only an output that differs is judged. Empty if they all pass.
  std::optional<Verdict> judge_repeats(Kernel& kernel, const Tensors& inputs, const Tensors& right,
                                       int launches, const std::stop_token& stop);

  /// The timed launches that a plug-in's kernel has kept. Empty if they all pass.
  std::optional<Verdict> judge_witnesses(Kernel& kernel, bool is_over, const std::stop_token& stop);

 private:
  /// Returns whether it only misses narrowly.
  bool explain(Verdict& verdict, Kernel& kernel, const Tensors& inputs, const Tensor& output,
               const std::stop_token& stop) const;

  const Problem* problem_;
  std::int64_t seed_;
  std::uint64_t seeds_given_ = 0;
};

}  // namespace opscope
