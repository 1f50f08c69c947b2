#pragma once

#include <cmath>
#include <cstring>
#include <utility>

#include "engine/codec/json.h"

namespace opscope {

/// A tensor in a message.
struct TensorHandle {
  TensorSpec spec;
  std::optional<float> step;  ///< One that is not finite arrives as nothing.
  int number = 0;             ///< Of its shared memory, or else in the worker that holds it.
  bool is_held = false;       ///< On a GPU.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorHandle, spec, step, number, is_held)

/// Keeps the host tensors of one message attached until the other process has attached them too.
class SharedTensors {
 public:
  /// A tensor that is not in shared memory is copied there. One that is must outlive the message.
  TensorHandle share(const Tensor& tensor) {
    const Tensor& shared =
        tensor.shared_id() ? tensor : kept_.emplace_back(tensor.clone_to(Tensor::Pages::shared));
    return {tensor.spec(), tensor.step(), shared.shared_id().value()};
  }

  TensorHandle share(Tensor&& tensor) {
    TensorHandle handle = share(std::as_const(tensor));
    if (tensor.shared_id()) {
      kept_.push_back(std::move(tensor));
    }
    return handle;
  }

  /// The array must not be empty.
  template <class T>
  TensorHandle share_array(std::span<const T> values) {
    const auto bytes = static_cast<std::int64_t>(values.size_bytes());
    Tensor tensor({.dtype = Dtype::u8, .dims = {bytes}}, Tensor::Pages::shared);
    std::memcpy(tensor.data(), values.data(), bytes);
    return share(std::move(tensor));
  }

 private:
  Tensors kept_;
};

inline Tensor attach_tensor(const TensorHandle& handle,
                            Tensor::Access access = Tensor::Access::read) {
  Tensor tensor(handle.spec, handle.number, access);
  tensor.set_step(handle.step.value_or(NAN));
  return tensor;
}

template <class T>
std::vector<T> read_array(const TensorHandle& handle) {
  const Tensor tensor = attach_tensor(handle);
  const auto* const values = static_cast<const T*>(tensor.data());
  return {values, values + tensor.spec().bytes() / sizeof(T)};
}

}  // namespace opscope
