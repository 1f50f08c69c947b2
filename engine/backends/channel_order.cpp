#include "engine/backends/channel_order.h"

#include <cstring>

#include "kernels/cpu/memory.h"

namespace opscope {

void copy_into_order(const Tensor& from, Tensor& to, ChannelOrder order) {
  const TensorSpec& spec = to.spec();
  if (spec.dims.size() < 3) {
    std::memcpy(to.data(), from.data(), spec.bytes());
    return;
  }
  const std::size_t channel_axis = spec.dims.size() == 3 ? 0 : 1;
  const std::int64_t images = channel_axis == 0 ? 1 : spec.dims[0];
  const std::int64_t channels = spec.dims[channel_axis];
  const std::int64_t positions = spec.size() / images / channels;
  const bool to_last = order == ChannelOrder::last;
  cpu::transpose(from.data(), to.data(), size_of(spec.dtype), images,
                 to_last ? channels : positions, to_last ? positions : channels);
}

}  // namespace opscope
