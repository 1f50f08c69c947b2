#pragma once

#include <cstdint>
#include <memory>

#include "kernels/conv_shape.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope::cpu {

/// One pass of an exact integer convolution, cut into tiles for the thread count of the moment.
///
/// Activations are channels-last. Filters come in as KCTRS, and their gradient goes out so.
/// s8 gives s32 sums, and has only the forward pass; s16 gives s16 mantissas.
/// All memory is the caller's, aligned to 64 bytes.
class IntConv {
 public:
  virtual ~IntConv() = default;

  /// Of the second operand in the form that `run` takes. For the weight gradient it is 0: the
  /// second operand is dy, and is taken as it is.
  virtual std::int64_t packed_filter_bytes() const { return 0; }
  virtual void pack_filter(const void* /*filter*/, void* /*packed*/) const {}

  /// A few tiles for each thread. Past a small batch, it no longer grows.
  virtual std::int64_t workspace_bytes() const = 0;
  virtual void run(const void* first, const void* second, void* result, void* workspace) const = 0;
};

std::unique_ptr<IntConv> make_s8_forward(const ConvShape& shape, DotStep step);
std::unique_ptr<IntConv> make_s16_forward(const ConvShape& shape, int shift, DotStep step);
std::unique_ptr<IntConv> make_s16_backward_data(const ConvShape& shape, int shift, DotStep step);
std::unique_ptr<IntConv> make_s16_backward_weights(const ConvShape& shape, int shift, DotStep step);

/// Null unless each filter reads one channel of its own, and the channels fill a vector.
std::unique_ptr<IntConv> make_s8_depthwise(const ConvShape& shape, DotStep step);

}  // namespace opscope::cpu
