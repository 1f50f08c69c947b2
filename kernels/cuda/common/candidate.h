#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/cuda/common/queue.h"
#include "kernels/rowwise_format.h"

namespace opscope::cuda {

/// What a launch works on.
struct Operands {
  std::vector<void*> inputs;
  void* output = nullptr;
  std::vector<void*> more_outputs;
  void* workspace = nullptr;
  void* packed = nullptr;  ///< What `Candidates::pack` has made of the weights.
  // Two ops have an input that the host reads, and that becomes an argument of the kernel.
  RoundingSeed seed;
  std::optional<Range> given_range;

  /// Null if the op has no such input.
  template <class T>
  const T* input(std::size_t i) const {
    return i < inputs.size() ? static_cast<const T*>(inputs[i]) : nullptr;
  }
  template <class T>
  T* output_as() const {
    return static_cast<T*>(output);
  }
  /// Null if the op has no such output.
  template <class T>
  T* further_output(std::size_t i) const {
    return i < more_outputs.size() ? static_cast<T*>(more_outputs[i]) : nullptr;
  }
};

using Launch = std::function<void(const Operands&)>;

/// One way to compute one problem: an algorithm of a library, or a kernel of ours with its tile.
struct Candidate {
  std::string name;
  std::int64_t workspace_bytes = 0;
  Launch launch;
};

/// All the ways to compute one problem. The runner times them, and checks the fastest.
struct Candidates {
  std::vector<Candidate> tuned;  ///< The likeliest to win comes first.
  /// Uses no tensor cores and no PTX, and is run only if there is no tuned one that works.
  std::optional<Candidate> plain;
  /// Repacks the weights for the tuned ones, once and before the timing. It may be empty.
  Launch pack;
  std::int64_t packed_bytes = 0;
};

}  // namespace opscope::cuda
