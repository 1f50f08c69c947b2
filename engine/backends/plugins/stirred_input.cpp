#include "engine/backends/plugins/stirred_input.h"

#include <algorithm>

#include "engine/model/tensor_queries.h"
#include "kernels/random.h"

namespace opscope {
namespace {

constexpr std::int64_t runs_in_a_large_tensor = 4096;

}  // namespace

StirredInput::StirredInput(PlugInTensor& tensor, const Tensor& values, std::int64_t record_length)
    : tensor_(&tensor),
      copy_(tensor.in_own_order(values)),
      run_bytes_(
          std::max<std::int64_t>(values.spec().size() / record_length / runs_in_a_large_tensor, 1) *
          record_length * size_of(values.spec().dtype)) {
  tensor.arena().write(tensor.memory().data, copy_.data(), tensor.memory().bytes);
}

void StirredInput::start(std::uint64_t seed) {
  const std::int64_t runs = copy_.spec().bytes() / run_bytes_;
  runs_ = runs > 1 ? runs : 0;
  seed_ = seed;
  tensor_->arena().reserve_swap(run_bytes_);
}

std::pair<std::int64_t, std::int64_t> StirredInput::swapped_runs(std::int64_t number) const {
  const std::uint64_t bits = random_bits(seed_, number);
  const auto one = static_cast<std::int64_t>((bits >> 32U) % runs_);
  const auto distance = static_cast<std::int64_t>(1 + (bits & 0xFFFFFFFFU) % (runs_ - 1));
  return {one * run_bytes_, (one + distance) % runs_ * run_bytes_};
}

void StirredInput::stir(std::int64_t number) const {
  if (runs_ > 0) {
    const auto [one, other] = swapped_runs(number);
    std::byte* const data = tensor_->memory().data;
    tensor_->arena().swap(data + one, data + other, run_bytes_);
  }
}

void StirredInput::advance_copy(std::int64_t number) {
  auto* const data = static_cast<std::byte*>(copy_.data());
  while (runs_ > 0 && copy_number_ < number) {
    const auto [one, other] = swapped_runs(++copy_number_);
    std::swap_ranges(data + one, data + one + run_bytes_, data + other);
  }
}

Tensor StirredInput::as_at(std::int64_t number) {
  advance_copy(number);
  return tensor_->in_canonical_order(copy_);
}

void StirredInput::require_unchanged(std::int64_t number) {
  advance_copy(number);
  tensor_->require_bands_intact();
  Tensor now(copy_.spec());
  tensor_->arena().read(now.data(), tensor_->memory().data, tensor_->memory().bytes);
  if (first_difference(now, copy_)) {
    const std::int64_t place =
        *first_difference(tensor_->in_canonical_order(now), tensor_->in_canonical_order(copy_));
    throw std::runtime_error("it changed its input " + copy_.spec().element_name(place));
  }
}

}  // namespace opscope
