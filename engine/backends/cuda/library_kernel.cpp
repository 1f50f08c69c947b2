#include "engine/backends/cuda/library_kernel.h"

#include "engine/backends/cuda/gpu_tensor.h"
#include "engine/backends/cuda/launch_timer.h"

namespace opscope {
namespace {

class LibraryKernel final : public Kernel {
 public:
  LibraryKernel(Gpu& gpu, Problem problem, std::vector<LibraryPlan> plans,
                std::vector<Transposition> orders, std::vector<std::string> warnings)
      : gpu_(gpu),
        problem_(std::move(problem)),
        output_(problem_.output()),
        timer_(gpu),
        plans_(std::move(plans)),
        orders_(std::move(orders)),
        warnings_(std::move(warnings)) {
    orders_.resize(problem_.inputs().size());
  }

  Footprint footprint() const override {
    return {0, problem_.bytes() + (workspace_ ? plans_[chosen_].workspace_bytes : 0)};
  }

  void load(const Tensors& inputs) override {
    while (buffers_.inputs.size() < inputs.size()) {
      buffers_.inputs.push_back(allocate(inputs[buffers_.inputs.size()].spec()));
    }
    buffers_.output = buffers_.output != nullptr ? buffers_.output : allocate(output_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      store_tensor(gpu_, buffers_.inputs[i], inputs[i], orders_[i]);
    }
  }

  std::size_t candidates() const override { return plans_.size(); }

  void select(std::size_t candidate) override {
    timer_ = LaunchTimer(gpu_);
    workspace_.reset();
    buffers_.workspace = nullptr;
    chosen_ = candidate;
    if (plans_.at(chosen_).workspace_bytes > 0) {
      buffers_.workspace = workspace_.emplace(gpu_.allocate(plans_[chosen_].workspace_bytes)).get();
    }
  }

  Algorithm algorithm() const override {
    Algorithm chosen{plans_[chosen_].name, plans_[chosen_].workspace_bytes, timer_.warnings()};
    chosen.warnings.insert(chosen.warnings.end(), warnings_.begin(), warnings_.end());
    return chosen;
  }

  void poison_output(std::uint8_t byte) override {
    gpu_.set_bytes(buffers_.output, byte, output_.bytes());
  }

  double time_launches(std::int64_t count) override {
    return timer_.time_us(count, [&] { plans_[chosen_].launch(buffers_); });
  }

  Tensor read_output() override { return download_tensor(gpu_, output_, buffers_.output, false); }

 private:
  void* allocate(const TensorSpec& spec) {
    return memory_.emplace_back(gpu_.allocate(spec.bytes())).get();
  }

  Gpu& gpu_;
  Problem problem_;
  TensorSpec output_;
  LaunchTimer timer_;

  std::vector<LibraryPlan> plans_;
  std::vector<Transposition> orders_;
  std::vector<std::string> warnings_;
  std::size_t chosen_ = 0;
  std::vector<GpuMemory> memory_;
  std::optional<GpuMemory> workspace_;
  GpuBuffers buffers_;
};

}  // namespace

std::unique_ptr<Kernel> make_library_kernel(Gpu& gpu, const Problem& problem,
                                            std::vector<LibraryPlan> plans,
                                            std::vector<Transposition> orders,
                                            std::vector<std::string> warnings) {
  return std::make_unique<LibraryKernel>(gpu, problem, std::move(plans), std::move(orders),
                                         std::move(warnings));
}

}  // namespace opscope
