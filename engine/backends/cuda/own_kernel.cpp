#include "engine/backends/cuda/own_kernel.h"

#include "engine/backends/cuda/gpu_tensor.h"
#include "engine/backends/cuda/launch_timer.h"

namespace opscope {
namespace {

class OwnKernel final : public Kernel {
 public:
  OwnKernel(Gpu& gpu, Problem problem, GpuPlan plan)
      : gpu_(gpu),
        problem_(std::move(problem)),
        output_(problem_.output()),
        plan_(std::move(plan)),
        timer_(gpu) {}

  Footprint footprint() const override {
    return {.device = problem_.bytes() + plan_.workspace_bytes};
  }

  void load(const Tensors& inputs) override {
    if (memory_.empty()) {
      for (const Tensor& input : inputs) {
        buffers_.inputs.push_back(allocate(input.spec().bytes()));
      }
      buffers_.output = allocate(output_.bytes());
      buffers_.workspace = plan_.workspace_bytes > 0 ? allocate(plan_.workspace_bytes) : nullptr;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      upload_tensor(gpu_, buffers_.inputs[i], inputs[i], is_channels_last(inputs[i].spec()));
    }
    launch_ = plan_.bind(inputs, buffers_);
  }

  Algorithm algorithm() const override {
    return {plan_.algorithm, plan_.workspace_bytes, timer_.warnings()};
  }

  void poison_output(std::uint8_t byte) override {
    gpu_.set_bytes(buffers_.output, byte, output_.bytes());
  }

  void restore() override {
    if (plan_.updated_input) {
      gpu_.copy(buffers_.output, buffers_.inputs[*plan_.updated_input], output_.bytes());
    }
  }

  double time_launches(std::int64_t count) override { return timer_.time_us(count, launch_); }

  Tensor read_output() override {
    return download_tensor(gpu_, output_, buffers_.output, is_channels_last(output_));
  }

 private:
  void* allocate(std::int64_t bytes) { return memory_.emplace_back(gpu_.allocate(bytes)).get(); }

  bool is_channels_last(const TensorSpec& spec) const {
    return plan_.channels_last || spec.role == TensorRole::filter;
  }

  Gpu& gpu_;
  Problem problem_;
  TensorSpec output_;
  GpuPlan plan_;
  LaunchTimer timer_;
  std::vector<GpuMemory> memory_;
  GpuBuffers buffers_;
  GpuPlan::Launch launch_;
};

}  // namespace

std::unique_ptr<Kernel> make_own_kernel(Gpu& gpu, const Problem& problem, GpuPlan plan) {
  return std::make_unique<OwnKernel>(gpu, problem, std::move(plan));
}

}  // namespace opscope
