#include "engine/backends/plugins/stirred_input.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/tensor_queries.h"
#include "kernels/random.h"

namespace opscope {

StirredInput::StirredInput(PlugInTensor& tensor, const Tensor& values,
                           std::optional<RecordFormat> records)
    : tensor_(&tensor),
      copy_(tensor.in_kernel_order(values)),
      element_bytes_(size_of(values.spec().dtype)),
      record_(records.value_or(RecordFormat{0, copy_.spec().bytes()})) {
  tensor.arena().write(tensor.memory().data, copy_.data(), tensor.memory().bytes);
}

void StirredInput::start(std::uint64_t seed) {
  constexpr std::int64_t runs_in_a_large_tensor = 4096;
  const std::int64_t elements =
      std::max<std::int64_t>(copy_.spec().size() / runs_in_a_large_tensor, 1);
  run_bytes_ = std::min(elements * element_bytes_, record_.body_bytes);
  runs_ = copy_.spec().bytes() / record_.bytes() * (record_.body_bytes / run_bytes_);
  runs_ = runs_ > 1 ? runs_ : 0;
  seed_ = seed;
  tensor_->arena().reserve_swap(run_bytes_);
}

std::pair<std::int64_t, std::int64_t> StirredInput::swapped_runs(std::int64_t number) const {
  const auto start_of = [&](std::int64_t run) {
    const std::int64_t in_a_record = record_.body_bytes / run_bytes_;
    return run / in_a_record * record_.bytes() + record_.header_bytes +
           run % in_a_record * run_bytes_;
  };
  const std::uint64_t bits = random_bits(seed_, number);
  const auto one = static_cast<std::int64_t>((bits >> 32U) % runs_);
  const auto distance = static_cast<std::int64_t>(1 + (bits & 0xFFFFFFFFU) % (runs_ - 1));
  return {start_of(one), start_of((one + distance) % runs_)};
}

void StirredInput::stir(std::int64_t number) const {
  if (runs_ > 0) {
    const auto [one, other] = swapped_runs(number);
    std::byte* const data = tensor_->memory().data;
    tensor_->arena().swap(data + one, data + other, run_bytes_);
  }
}

void StirredInput::rewrite(std::int64_t number, std::int64_t turn) {
  if (runs_ > 0) {
    tensor_->arena().write(tensor_->memory().data, copy_at(number, turn).data(),
                           tensor_->memory().bytes);
  }
}

void StirredInput::halve() {
  const bool is_whole = is_integer(copy_.spec().dtype);
  const std::int64_t header = record_.header_bytes / element_bytes_;
  const std::int64_t body = record_.body_bytes / element_bytes_;
  const std::int64_t record = record_.bytes() / element_bytes_;
  for (std::int64_t start = 0; runs_ > 0 && start < copy_.spec().size(); start += record) {
    for (std::int64_t i = start + header; i < start + header + body; ++i) {
      const double half = copy_.at(i) / 2;
      copy_.set(i, is_whole ? std::trunc(half) : half);
    }
  }
}

const Tensor& StirredInput::copy_at(std::int64_t number, std::int64_t turn) {
  auto* const data = static_cast<std::byte*>(copy_.data());
  // A swap undoes itself, so the copy can go back too.
  while (runs_ > 0 && copy_number_ != number) {
    const auto [one, other] = swapped_runs(copy_number_ < number ? ++copy_number_ : copy_number_--);
    std::swap_ranges(data + one, data + one + run_bytes_, data + other);
  }
  if (runs_ == 0 || turn == 0) {
    turned_.reset();
    return copy_;
  }
  if (!turned_) {
    turned_.emplace(copy_.spec());
  }
  auto* const turned = static_cast<std::byte*>(turned_->data());
  const auto distance = static_cast<std::int64_t>(
      random_bits(~seed_, turn) % (record_.body_bytes / element_bytes_) * element_bytes_);
  for (std::int64_t at = 0; at < copy_.spec().bytes(); at += record_.bytes()) {
    const std::byte* const body = data + at + record_.header_bytes;
    const std::byte* const trailer = body + record_.body_bytes;
    std::byte* const to = std::copy_n(data + at, record_.header_bytes, turned + at);
    std::copy_n(trailer, record_.trailer_bytes,
                std::rotate_copy(body, body + distance, trailer, to));
  }
  return *turned_;
}

Tensor StirredInput::as_at(std::int64_t number, std::int64_t turn) {
  return tensor_->in_canonical_order(copy_at(number, turn));
}

void StirredInput::require_unchanged(std::int64_t number, std::int64_t turn) {
  const Tensor& given = copy_at(number, turn);
  tensor_->require_bands_intact();
  Tensor now(copy_.spec());
  tensor_->arena().read(now.data(), tensor_->memory().data, tensor_->memory().bytes);
  if (first_difference(now, given)) {
    const std::optional<std::int64_t> place =
        first_difference(tensor_->in_canonical_order(now), tensor_->in_canonical_order(given));
    throw std::runtime_error("it changed its input " +
                             tensor_->spec().element_name(place.value_or(0)));
  }
}

}  // namespace opscope
