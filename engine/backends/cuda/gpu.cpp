#include "engine/backends/cuda/gpu.h"

#include "engine/backends/channel_order.h"

namespace opscope {
namespace {

Tensor in_order(const Tensor& source, ChannelOrder order) {
  Tensor target(source.spec());
  copy_into_order(source, target, order);
  return target;
}

}  // namespace

void upload_tensor(Gpu& gpu, void* target, const Tensor& source, bool channels_last) {
  gpu.upload(target, channels_last ? in_order(source, ChannelOrder::last).data() : source.data(),
             source.spec().bytes());
}

Tensor download_tensor(Gpu& gpu, const TensorSpec& spec, const void* source, bool channels_last) {
  Tensor tensor(spec);
  gpu.download(tensor.data(), source, spec.bytes());
  return channels_last ? in_order(tensor, ChannelOrder::canonical) : std::move(tensor);
}

}  // namespace opscope
