#pragma once

#include "engine/backends/plugins/plug_in_tensor.h"
#include "engine/model/operator.h"

namespace opscope {

/// Gives an input new values for each launch, and can tell afterwards what any launch was given.
///
/// Before each launch, two runs of about 1/4096 of the tensor change places. So no two launches see
/// the same data, while its distribution stays as it was, and so does nearly all of what the caches
/// hold. A copy on the host goes through the same swaps later, outside the timing.
///
/// A launch may also get its input *turned*: every value moves along by one distance, and those
/// that fall off the end come in at the start. Then no part of the tensor stays as it was.
class StirredInput {
 public:
  /// Writes `values` into `tensor`, which must outlive this.
  StirredInput(PlugInTensor& tensor, const Tensor& values, std::optional<RecordFormat> records);

  /// Until this is called, it stays as it is.
  void start(std::uint64_t seed);
  /// How many runs can change places.
  std::int64_t runs() const { return runs_; }

  // `number` is a launch's, and counts from 1 without gaps. `turn` picks a distance, and 0 is none.
  /// For a tensor that is not turned. It may be a part of a prelude.
  void stir(std::int64_t number) const;
  /// In place of `stir`. It writes the whole tensor.
  void rewrite(std::int64_t number, std::int64_t turn);
  /// Halves each value from now on, for `rewrite` to write.
  void halve();
  /// In the canonical order.
  Tensor as_at(std::int64_t number, std::int64_t turn);
  /// Throws std::runtime_error unless the kernel's tensor is as its last launch got it.
  void require_unchanged(std::int64_t number, std::int64_t turn);

 private:
  /// In bytes from the tensor's start.
  std::pair<std::int64_t, std::int64_t> swapped_runs(std::int64_t number) const;
  /// In the kernel's own order. It is good until the next call.
  const Tensor& copy_at(std::int64_t number, std::int64_t turn);

  PlugInTensor* tensor_;
  Tensor copy_;
  std::int64_t copy_number_ = 0;
  std::optional<Tensor> turned_;
  std::int64_t element_bytes_;
  // A tensor without records is one record without a header.
  RecordFormat record_;
  std::int64_t run_bytes_ = 0;
  std::int64_t runs_ = 0;  ///< 0 while it is not stirred.
  std::uint64_t seed_ = 0;
};

}  // namespace opscope
