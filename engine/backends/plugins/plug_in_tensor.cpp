#include "engine/backends/plugins/plug_in_tensor.h"

#include <fmt/format.h>

#include "engine/backends/channel_order.h"
#include "engine/base/omp_threads.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// NaN in every float type, so that a band that is read spoils the output.
constexpr std::uint8_t band_byte = 0xFF;

DLDataType dlpack_type(Dtype dtype) {
  DLDataTypeCode code = is_integer(dtype) ? kDLInt : kDLFloat;
  code = dtype == Dtype::u8 ? kDLUInt : code;
  code = dtype == Dtype::bf16 ? kDLBfloat : code;
  constexpr std::uint8_t e4m3 = 10;  // kDLFloat8_e4m3fn, which came with DLPack 1.1.
  return {dtype == Dtype::f8 ? e4m3 : static_cast<std::uint8_t>(code),
          static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

/// On one thread, since an idle team of ours would spin beside the kernel's own threads.
Tensor reordered(const Tensor& from, const Transposition& order, Tensor::Pages pages) {
  const OmpThreads alone(1);
  return transposed_copy(from, order, pages);
}

}  // namespace

PlugInTensor::PlugInTensor(Arena& arena, const Problem& problem, TensorSpec spec, Layout layout,
                           Arena::TightEnd tight)
    : arena_(&arena),
      spec_(std::move(spec)),
      channels_last_(layout == Layout::nhwc && spec_.role == TensorRole::activation),
      shape_(problem.op->plug_in_dims(spec_)),
      strides_(dense_strides(shape_, channels_last_)),
      memory_(arena.allocate(spec_.bytes(), tight)) {
  arena.fill(memory_.data - memory_.band_before, band_byte, memory_.band_before);
  arena.fill(memory_.data + memory_.bytes, band_byte, memory_.band_after);
}

bool PlugInTensor::is_weight() const {
  return spec_.role == TensorRole::filter || spec_.role == TensorRole::bias;
}

DLTensor PlugInTensor::described() {
  const std::optional<int> gpu = arena_->gpu();
  return {memory_.data,
          {gpu ? kDLCUDA : kDLCPU, gpu.value_or(0)},
          static_cast<int>(shape_.size()),
          dlpack_type(spec_.dtype),
          shape_.data(),
          strides_.data(),
          0};
}

Tensor PlugInTensor::in_kernel_order(const Tensor& canonical) const {
  return reordered(canonical, order_for(spec_, channels_last_), Tensor::Pages::huge);
}

Tensor PlugInTensor::in_canonical_order(const Tensor& own) const {
  return reordered(own, order_for(spec_, channels_last_).inverse(), Tensor::Pages::shared);
}

void PlugInTensor::require_bands_intact() const {
  const auto require = [&](const std::byte* first, std::int64_t bytes, const char* side) {
    std::vector<std::uint8_t> band(bytes + 1, band_byte);
    arena_->read(band.data(), first, bytes);
    if (std::ranges::count(band, band_byte) != std::ssize(band)) {
      throw std::runtime_error(fmt::format("it wrote {} of its tensor {}", side, spec_.name));
    }
  };
  require(memory_.data - memory_.band_before, memory_.band_before, "before the start");
  require(memory_.data + memory_.bytes, memory_.band_after, "past the end");
}

}  // namespace opscope
