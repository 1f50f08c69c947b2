#pragma once

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/elements.h"
#include "kernels/reference/tally.h"

namespace opscope::cuda {

/// The type is looked at for each element. That is quick enough for checking, and keeps the number
/// of kernels small.
__device__ inline reference::Tally read_element(const Elements& tensor, std::int64_t i) {
  using reference::Tally;
  switch (tensor.dtype) {
    case Dtype::f16:
      return Tally::of_real(__half2float(static_cast<const __half*>(tensor.data)[i]));
    case Dtype::bf16:
      return Tally::of_real(__bfloat162float(static_cast<const __nv_bfloat16*>(tensor.data)[i]));
    case Dtype::f8:
      return Tally::of_real(static_cast<double>(static_cast<const __nv_fp8_e4m3*>(tensor.data)[i]));
    case Dtype::s8:
      return Tally::of_integer(static_cast<const std::int8_t*>(tensor.data)[i]);
    case Dtype::u8:
      return Tally::of_integer(static_cast<const std::uint8_t*>(tensor.data)[i]);
    case Dtype::s16:
      return Tally::of_integer(static_cast<const std::int16_t*>(tensor.data)[i]);
    case Dtype::s32:
      return Tally::of_integer(static_cast<const std::int32_t*>(tensor.data)[i]);
    case Dtype::f32:
    case Dtype::tf32:
      break;
  }
  return Tally::of_real(static_cast<const float*>(tensor.data)[i]);
}

}  // namespace opscope::cuda
