#include "engine/backends/channel_order.h"

#include <cstring>

#include "kernels/cpu/memory.h"

namespace opscope {

Transposition to_channels_last(const TensorSpec& spec) {
  if (spec.dims.size() < 3) {
    return {};
  }
  const std::size_t channel_axis = spec.dims.size() == 3 ? 0 : 1;
  const std::int64_t images = channel_axis == 0 ? 1 : spec.dims[0];
  const std::int64_t channels = spec.dims[channel_axis];
  return {images, channels, spec.size() / images / channels};
}

void copy_transposed(const Tensor& from, Tensor& to, const Transposition& order) {
  if (order.reorders()) {
    cpu::transpose(from.data(), to.data(), size_of(to.spec().dtype), order.matrices, order.rows,
                   order.columns);
  } else {
    std::memcpy(to.data(), from.data(), to.spec().bytes());
  }
}

void copy_into_order(const Tensor& from, Tensor& to, ChannelOrder order) {
  const Transposition to_last = to_channels_last(to.spec());
  copy_transposed(from, to, order == ChannelOrder::last ? to_last : to_last.inverse());
}

}  // namespace opscope
