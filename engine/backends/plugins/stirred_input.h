#pragma once

#include "engine/backends/plugins/plug_in_tensor.h"

namespace opscope {

/// Gives an input new values for each launch, and can tell afterwards what any launch was given.
///
/// Before each launch, two runs of about 1/4096 of the tensor change places. So no two launches see
/// the same data, while its distribution stays as it was, and so does nearly all of what the caches
/// hold. A copy on the host goes through the same swaps later, outside the timing.
class StirredInput {
 public:
  /// Writes `values` into `tensor`, which must outlive this. Runs are multiples of `record_length`
  /// elements.
  StirredInput(PlugInTensor& tensor, const Tensor& values, std::int64_t record_length);

  /// Until this is called, it stays as it is.
  void start(std::uint64_t seed);
  /// For launch `number`, which counts from 1 without gaps.
  void stir(std::int64_t number) const;

  // In these two, `number` must not go back from one call to the next.
  /// In the canonical order.
  Tensor as_at(std::int64_t number);
  /// Throws std::runtime_error unless the kernel's tensor is as its last launch got it.
  void require_unchanged(std::int64_t number);

 private:
  /// In bytes from the tensor's start.
  std::pair<std::int64_t, std::int64_t> swapped_runs(std::int64_t number) const;
  void advance_copy(std::int64_t number);

  PlugInTensor* tensor_;
  Tensor copy_;
  std::int64_t copy_number_ = 0;
  std::int64_t run_bytes_;
  std::int64_t runs_ = 0;  ///< 0 while it is not stirred.
  std::uint64_t seed_ = 0;
};

}  // namespace opscope
