#include "engine/backends/simd/host_kernel.h"

#include <cstring>
#include <numeric>

#include "engine/backends/channel_order.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/memory.h"

namespace opscope {
namespace {

/// Ordinary pages, as oneDNN and PyTorch get, so that comparing with them is fair.
Tensor resident(const TensorSpec& spec) {
  return Tensor(spec, Tensor::Pages::ordinary);
}

TensorSpec raw_bytes(std::int64_t count) {
  return {.dtype = Dtype::u8, .dims = {std::max<std::int64_t>(count, 1)}};
}

class HostKernel final : public Kernel {
 public:
  HostKernel(Problem problem, HostPlan plan)
      : problem_(std::move(problem)),
        plan_(std::move(plan)),
        output_specs_(problem_.outputs()),
        input_specs_(problem_.inputs()),
        converts_(plan_.channels_last && problem_.layout == Layout::nchw) {
    if (plan_.packed_bytes > 0) {
      input_specs_[1] = raw_bytes(plan_.packed_bytes);
      input_specs_[1].role = TensorRole::filter;
    }
  }

  Footprint footprint() const override {
    const auto held = [&](const TensorSpec& spec) {
      return (has_twin(spec) ? 2 : 1) * spec.bytes();
    };
    const auto sum = [&](const std::vector<TensorSpec>& specs) {
      return std::transform_reduce(specs.begin(), specs.end(), std::int64_t{0}, std::plus(), held);
    };
    return {plan_.workspace_bytes + sum(input_specs_) + sum(output_specs_)};
  }

  void load(const Tensors& inputs) override {
    if (outputs_.empty()) {
      allocate();
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Tensor& own = memory_.inputs[i];
      if (i == 1 && plan_.packed_bytes > 0) {
        plan_.pack(inputs[i].data(), own.data());
      } else if (twins_[i]) {
        std::memcpy(twins_[i]->data(), inputs[i].data(), own.spec().bytes());
      } else {
        copy_transposed(inputs[i], own, order_of(own));
      }
    }
  }

  Algorithm algorithm() const override {
    if (!converts_) {
      return {plan_.algorithm, plan_.workspace_bytes, {}, plan_.numerics};
    }
    return {"transpose + " + plan_.algorithm + " + transpose",
            plan_.workspace_bytes,
            {Warning{"includes layout conversions", "this kernel works channels-last"}},
            plan_.numerics};
  }

  void poison_output(std::size_t number, std::uint8_t byte) override {
    cpu::set_bytes(memory_.outputs.at(number), byte, output_specs_[number].bytes());
  }

  void restore() override {
    if (plan_.updated_input) {
      copy_transposed(memory_.inputs[*plan_.updated_input], outputs_[0], order_of(outputs_[0]));
    }
  }

  double time_launches(std::int64_t count) override {
    const Stopwatch watch;
    for (std::int64_t launch = 0; launch < count; ++launch) {
      for (std::size_t i = 0; converts_ && i < twins_.size(); ++i) {
        if (twins_[i]) {
          copy_transposed(*twins_[i], memory_.inputs[i], order_of(*twins_[i]));
        }
      }
      plan_.launch(memory_);
      for (std::size_t i = 0; converts_ && i < outputs_.size(); ++i) {
        if (output_twins_[i]) {
          copy_transposed(outputs_[i], *output_twins_[i], order_of(outputs_[i]).inverse());
        }
      }
    }
    return watch.microseconds();
  }

  Tensor read_output(std::size_t number) override {
    if (output_twins_.at(number)) {
      return output_twins_[number]->clone_to(Tensor::Pages::shared);
    }
    const Tensor& own = outputs_[number];
    return transposed_copy(own, order_of(own).inverse(), Tensor::Pages::shared);
  }

 private:
  /// Whether it is held in NCHW as well as channels-last.
  bool has_twin(const TensorSpec& spec) const {
    return converts_ && spec.role == TensorRole::activation;
  }

  void allocate() {
    const auto twin = [&](const TensorSpec& spec) {
      return has_twin(spec) ? std::optional(resident(spec)) : std::nullopt;
    };
    for (const TensorSpec& spec : input_specs_) {
      memory_.inputs.push_back(resident(spec));
      twins_.push_back(twin(spec));
    }
    for (const TensorSpec& spec : output_specs_) {
      output_twins_.push_back(twin(spec));
      memory_.outputs.push_back(outputs_.emplace_back(resident(spec)).data());
    }
    memory_.workspace = workspace_.emplace(resident(raw_bytes(plan_.workspace_bytes))).data();
  }

  /// From the canonical order to the kernel's.
  Transposition order_of(const Tensor& tensor) const {
    return order_for(tensor.spec(),
                     plan_.channels_last && tensor.spec().role == TensorRole::activation);
  }

  Problem problem_;
  HostPlan plan_;
  std::vector<TensorSpec> output_specs_;
  std::vector<TensorSpec> input_specs_;
  bool converts_;
  HostMemory memory_;
  std::vector<std::optional<Tensor>> twins_;
  Tensors outputs_;
  std::vector<std::optional<Tensor>> output_twins_;
  std::optional<Tensor> workspace_;
};

}  // namespace

std::unique_ptr<Kernel> make_host_kernel(const Problem& problem, HostPlan plan,
                                         const DeviceOptions& options) {
  options.require_workspace(plan.workspace_bytes);
  return std::make_unique<HostKernel>(problem, std::move(plan));
}

}  // namespace opscope
