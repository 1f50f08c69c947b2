#include "engine/backends/plugins/plug_in_tensor.h"

#include <fmt/format.h>

#include <utility>

#include "engine/backends/channel_order.h"
#include "engine/base/omp_threads.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// NaN in every float type, so that a band that is read spoils the output.
constexpr std::uint8_t band_byte = 0xFF;

DLDataType dlpack_type(const TensorSpec& spec) {
  constexpr std::uint8_t boolean = 6;  // kDLBool, which came with DLPack 0.8.
  if (spec.shown_as != ShownAs::its_dtype) {
    return spec.shown_as == ShownAs::int64 ? DLDataType{kDLInt, 64, 1} : DLDataType{boolean, 8, 1};
  }
  const Dtype dtype = spec.dtype;
  DLDataTypeCode code = is_integer(dtype) ? kDLInt : kDLFloat;
  code = dtype == Dtype::u8 ? kDLUInt : code;
  code = dtype == Dtype::bf16 ? kDLBfloat : code;
  constexpr std::uint8_t e4m3 = 10;  // kDLFloat8_e4m3fn, which came with DLPack 1.1.
  return {dtype == Dtype::f8 ? e4m3 : static_cast<std::uint8_t>(code),
          static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

/// On one thread, since an idle team of ours would spin beside the kernel's own threads.
void reorder(const Tensor& from, Tensor& to, const Transposition& order) {
  const OmpThreads alone(1);
  copy_transposed(from, to, order);
}

}  // namespace

PlugInTensor::PlugInTensor(Arena& arena, const Problem& problem, TensorSpec spec, Layout layout,
                           Arena::TightEnd tight)
    : arena_(&arena),
      spec_(std::move(spec)),
      channels_last_(layout == Layout::nhwc && spec_.role == TensorRole::activation),
      shape_(problem.op->plug_in_dims(spec_)),
      strides_(dense_strides(shape_, channels_last_)),
      memory_(arena.allocate(spec_.shown_bytes(), tight)) {
  arena.fill(memory_.data - memory_.band_before, band_byte, memory_.band_before);
  arena.fill(memory_.data + memory_.bytes, band_byte, memory_.band_after);
}

TensorSpec PlugInTensor::own_spec() const {
  TensorSpec own = spec_;
  if (std::exchange(own.shown_as, ShownAs::its_dtype) == ShownAs::int64) {
    own.dims.push_back(2);
  }
  return own;
}

bool PlugInTensor::is_weight() const {
  return spec_.role == TensorRole::filter || spec_.role == TensorRole::bias;
}

DLTensor PlugInTensor::described() {
  const std::optional<int> gpu = arena_->gpu();
  return {memory_.data,
          {gpu ? kDLCUDA : kDLCPU, gpu.value_or(0)},
          static_cast<int>(shape_.size()),
          dlpack_type(spec_),
          shape_.data(),
          strides_.data(),
          0};
}

Tensor PlugInTensor::in_kernel_order(const Tensor& canonical) const {
  if (spec_.shown_as == ShownAs::int64) {
    Tensor wide(own_spec());
    std::ranges::copy(canonical.as<std::int32_t>(), static_cast<std::int64_t*>(wide.data()));
    return wide;
  }
  Tensor own(own_spec());
  reorder(canonical, own, order_for(spec_, channels_last_));
  return own;
}

Tensor PlugInTensor::in_canonical_order(const Tensor& own) const {
  Tensor canonical(spec_, Tensor::Pages::shared);
  if (spec_.shown_as == ShownAs::int64) {
    // What does not fit counts as never written.
    constexpr auto poison = static_cast<std::int32_t>(0x80808080U);
    std::ranges::transform(
        std::span(static_cast<const std::int64_t*>(own.data()), spec_.size()),
        canonical.as<std::int32_t>().begin(), [](std::int64_t value) {
          return std::in_range<std::int32_t>(value) ? static_cast<std::int32_t>(value) : poison;
        });
  } else {
    reorder(own, canonical, order_for(spec_, channels_last_).inverse());
  }
  return canonical;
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
