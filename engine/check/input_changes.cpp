#include "engine/check/input_changes.h"

#include <algorithm>

namespace opscope {
namespace {

/// Without VNNI, oneDNN's s8 kernels would saturate their 16-bit sums, so they store each weight
/// as rne(w / 2) and double the result.
void round_weights_to_even(Tensors& inputs) {
  Tensor& weights = inputs[1];
  // An even weight can be 128, so the model needs a wider type.
  TensorSpec spec = weights.spec();
  spec.dtype = Dtype::s16;
  Tensor rounded(spec);
  std::ranges::transform(weights.as<std::int8_t>(), rounded.as<std::int16_t>().begin(),
                         [](int w) { return 2 * ((w + (w >> 1 & 1)) >> 1); });
  weights = std::move(rounded);
}

void keep_seven_bits(Tensors& inputs) {
  for (Tensor& input : inputs) {
    for (std::int8_t& value : input.as<std::int8_t>()) {
      value = static_cast<std::int8_t>(value / 2);
    }
  }
}

}  // namespace

Tensors changed_inputs(const Tensors& inputs, InputChange change) {
  Tensors changed;
  std::ranges::transform(inputs, std::back_inserter(changed), &Tensor::clone);
  (change == InputChange::keep_seven_bits ? keep_seven_bits : round_weights_to_even)(changed);
  return changed;
}

}  // namespace opscope
