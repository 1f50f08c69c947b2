#pragma once

#include <cstdint>
#include <span>
#include <stop_token>

#include "engine/backends/kernel.h"
#include "engine/model/operator.h"
#include "engine/model/result.h"

namespace opscope {

struct CheckedLaunch {
  Tensors outputs;
  double us = 0;
  /// For 8- and 16-bit integers, where the output cannot show it: an element that kept its poison.
  std::string unwritten;
};

/// Poisons the outputs, launches once and reads them back: to the host, or as far as the
/// canonical order on the device.
CheckedLaunch launch_poisoned(Kernel& kernel, const Problem& problem,
                              Residence residence = Residence::host);

/// Judges one output from `launch_poisoned` against the reference: `ok`, `inexact` or `wrong`.
/// `seed` picks the sample of a large output. Throws Stopped.
Verdict check_output(const Problem& problem, const Tensors& inputs, const Algorithm& algorithm,
                     const Tensor& output, const std::stop_token& stop = {},
                     std::uint64_t seed = 0);

struct OutputsVerdict {
  Verdict verdict;
  const Tensor* wrong = nullptr;  ///< The first output that is.
};
/// The same for all outputs of a launch. The worst verdict holds.
OutputsVerdict check_outputs(const Problem& problem, const Tensors& inputs,
                             const Algorithm& algorithm, const Tensors& outputs,
                             const std::stop_token& stop = {}, std::uint64_t seed = 0);

/// For a kernel that was `wrong` on `inputs`: tries it on inputs that avoid its avoidable loss, if
/// it has one, and gives the new verdict. The kernel has `inputs` again afterwards.
Verdict check_without_loss(Kernel& kernel, const Problem& problem, const Tensors& inputs,
                           Verdict verdict);

/// Compares the elements at `indices`: `ok`, or `wrong` with the first that is off.
Verdict compare_elements(const Tensor& output, std::span<const std::int64_t> indices,
                         std::span<const Expected> expected);

std::vector<std::int64_t> every_index(const TensorSpec& spec);
/// Every corner, and about `count` random elements, ascending. Half of those are pulled to within
/// two places of an edge along some axes, where padding and the tails of vector loops are.
std::vector<std::int64_t> sample_indices(const std::vector<std::int64_t>& dims, std::int64_t count,
                                         std::uint64_t seed);

/// The reference's answers. Throws Stopped.
std::vector<Expected> expected_at(const Problem& problem, const Tensors& inputs,
                                  const Numerics& numerics, const TensorSpec& output,
                                  std::span<const std::int64_t> indices,
                                  const std::stop_token& stop);

/// False for NaN.
inline bool agrees(double got, const Expected& expected) {
  return std::abs(got - expected.value) <= expected.tolerance;
}

/// "y[0, 3] is 2, not 1.5 ± 0.001".
std::string describe_miss(const TensorSpec& spec, std::int64_t index, double got,
                          const Expected& expected);

}  // namespace opscope
