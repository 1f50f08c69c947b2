#pragma once

// What passes between the supervisor and a worker. Both are of one build, so this is no stable
// interface. Tensors and long arrays are in shared memory, and a message has only their number.

#include <cstring>
#include <span>

#include "engine/backends/kernel.h"
#include "engine/backends/plugins/kernel_code.h"
#include "engine/supervisor/process/messages.h"
#include "kernels/distribution.h"
#include "kernels/matches.h"
#include "kernels/reference/projection.h"

namespace opscope {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Numerics, transformed, sums_through_f32, own_ties,
                                   rounded_partial_sums, rounds_activations, rounds_scores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownLoss, reason, change)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Algorithm, name, workspace_bytes, warnings, numerics, known_loss,
                                   avoidable_loss, reserve)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RoundPlan, launch_us, budget_us, cold, turns, reads_clocks,
                                   recovery, singly, streamed_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnergyReading, joules, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorPlace, name, address, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, coverage, for_cpu, for_cuda, runtime, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Distribution, kind, scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Matches, count, first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BitPattern, mask, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvAxis, in, taps, stride, dilation, pad_begin, pad_end,
                                   upscale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvShape, n, c, k, groups, is_3d, axes)

namespace reference {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Folding, outer, middle, inner, series, period)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProjectionPlan, shape, pass, first, second, result)
}  // namespace reference

/// `built` is its shared library, unless it is in Python.
inline Message plug_in_request(const char* call, PlugIn plug_in, const std::string& built) {
  plug_in.library.clear();
  return {{"call", call}, {"plug_in", plug_in}, {"built", built}};
}

/// Keeps the host tensors of one message attached until the other process has attached them too.
class SharedTensors {
 public:
  /// A tensor that is not in shared memory is copied there. One that is must outlive the message.
  Message share(const Tensor& tensor) {
    const std::optional<int> id = tensor.shared_id();
    return {{"spec", tensor.spec()},
            {"step", tensor.step()},
            {"shared",
             id ? id : kept_.emplace_back(tensor.clone_to(Tensor::Pages::shared)).shared_id()}};
  }

  Message share(Tensor&& tensor) {
    Message described = share(std::as_const(tensor));
    if (tensor.shared_id()) {
      kept_.push_back(std::move(tensor));
    }
    return described;
  }

  /// The array must not be empty.
  template <class T>
  Message share_array(std::span<const T> values) {
    const auto bytes = static_cast<std::int64_t>(values.size_bytes());
    Tensor tensor({.dtype = Dtype::u8, .dims = {bytes}}, Tensor::Pages::shared);
    std::memcpy(tensor.data(), values.data(), bytes);
    return share(std::move(tensor));
  }

 private:
  Tensors kept_;
};

inline Tensor attach_tensor(const Message& described, Tensor::Access access) {
  Tensor tensor(described.at("spec").get<TensorSpec>(), described.at("shared"), access);
  tensor.set_step(static_cast<float>(number_from(described.at("step"))));
  return tensor;
}

template <class T>
std::vector<T> read_array(const Message& described) {
  const Tensor tensor = attach_tensor(described, Tensor::Access::read);
  const auto* const values = static_cast<const T*>(tensor.data());
  return {values, values + tensor.spec().bytes() / sizeof(T)};
}

}  // namespace opscope
