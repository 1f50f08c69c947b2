#include "engine/backends/channel_order.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/cpu/memory.h"

namespace opscope {

Transposition order_for(const TensorSpec& spec, bool channels_last) {
  if (!channels_last || spec.dims.size() < 3) {
    return {};
  }
  const std::size_t channel_axis = spec.dims.size() == 3 ? 0 : 1;
  const std::int64_t images = channel_axis == 0 ? 1 : spec.dims[0];
  const std::int64_t channels = spec.dims[channel_axis];
  return {images, channels, spec.size() / images / channels};
}

std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& shape,
                                        bool channels_last) {
  std::vector<std::size_t> axes(shape.size());  // The slowest first.
  std::iota(axes.begin(), axes.end(), 0);
  if (channels_last) {
    const auto channels = axes.begin() + (shape.size() == 3 ? 0 : 1);
    std::rotate(channels, channels + 1, axes.end());
  }
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t i = axes.size(); i-- > 0; stride *= shape[axes[i]]) {
    strides[axes[i]] = stride;
  }
  return strides;
}

void copy_transposed(const Tensor& from, Tensor& to, const Transposition& order) {
  if (order.reorders()) {
    cpu::transpose(from.data(), to.data(), size_of(to.spec().dtype), order.matrices, order.rows,
                   order.columns);
  } else {
    std::memcpy(to.data(), from.data(), to.spec().bytes());
  }
}

Tensor transposed_copy(const Tensor& from, const Transposition& order, Tensor::Pages pages) {
  Tensor to(from.spec(), pages);
  copy_transposed(from, to, order);
  return to;
}

}  // namespace opscope
