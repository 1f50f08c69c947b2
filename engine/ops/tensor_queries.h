#pragma once

// Questions about a tensor, answered where it is: on the host or on a device.

#include <cstdint>
#include <optional>
#include <span>

#include "engine/model/tensor.h"
#include "kernels/matches.h"

namespace opscope {

/// A host tensor of `length` elements from each start, one run after another.
Tensor runs_at(const Tensor& tensor, std::span<const std::int64_t> starts, std::int64_t length = 1);

Matches find_pattern(const Tensor& tensor, const BitPattern& pattern);
/// Of two tensors of one type and size.
std::optional<std::int64_t> first_difference(const Tensor& one, const Tensor& other);
/// A NaN takes no part.
double largest_magnitude(const Tensor& tensor);

/// A tensor as the host can read it: itself, or else a copy that lives as long as this does.
class HostView {
 public:
  explicit HostView(const Tensor& tensor)
      : original_(&tensor),
        copy_(tensor.device_data() ? std::optional(tensor.clone()) : std::nullopt) {}

  const Tensor& operator*() const { return copy_ ? *copy_ : *original_; }
  const Tensor* operator->() const { return &**this; }

 private:
  const Tensor* original_;
  std::optional<Tensor> copy_;
};

}  // namespace opscope
