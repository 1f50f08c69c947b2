#pragma once

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/checks.h"
#include "kernels/reference/tally.h"

namespace opscope::cuda {

/// The type is looked at for each element. That is quick enough for checking, and keeps the number
/// of kernels small.
__device__ inline reference::Tally read_element(const Elements& tensor, std::int64_t i) {
  return visit_dtype(tensor.dtype, [&]<class T>(std::type_identity<T>) {
    const Stored<T>& element = static_cast<const Stored<T>*>(tensor.data)[i];
    if constexpr (std::is_integral_v<T>) {
      return reference::Tally::of_integer(element);
    } else if constexpr (std::is_same_v<T, Float8>) {
      return reference::Tally::of_real(static_cast<double>(element));
    } else {
      return reference::Tally::of_real(to_float(element));
    }
  });
}

}  // namespace opscope::cuda
