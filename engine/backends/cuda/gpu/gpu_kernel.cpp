#include "engine/backends/cuda/gpu/gpu_kernel.h"

#include "engine/backends/cuda/gpu/gpu_tensor.h"
#include "engine/backends/cuda/gpu/launch_timer.h"

namespace opscope {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(Gpu& gpu, Problem problem, GpuRecipe recipe)
      : gpu_(gpu),
        problem_(std::move(problem)),
        outputs_(problem_.outputs()),
        recipe_(std::move(recipe)),
        offered_(std::move(recipe_.candidates.tuned)),
        tuned_count_(offered_.size()),
        timer_(gpu) {
    recipe_.input_orders.resize(problem_.inputs().size());
    if (offered_.empty()) {
      offer_plain();
    }
  }

  Footprint footprint() const override {
    const bool counts_workspace = workspace_ || offered_.size() == 1;
    return {.device = problem_.bytes() + recipe_.candidates.packed_bytes +
                      (counts_workspace ? offered_[chosen_].workspace_bytes : 0)};
  }

  void load(const Tensors& inputs) override {
    while (operands_.inputs.size() < inputs.size()) {
      operands_.inputs.push_back(allocate(inputs[operands_.inputs.size()].spec().bytes()));
    }
    if (operands_.output == nullptr) {
      operands_.output = allocate(outputs_[0].bytes());
      for (const TensorSpec& spec : std::span(outputs_).subspan(1)) {
        operands_.more_outputs.push_back(allocate(spec.bytes()));
      }
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      store_tensor(gpu_, operands_.inputs[i], inputs[i], recipe_.input_orders[i]);
    }
    if (recipe_.read_scalars) {
      recipe_.read_scalars(inputs, operands_);
    }
    if (const cuda::Candidates& own = recipe_.candidates; own.pack) {
      operands_.packed = operands_.packed ? operands_.packed : allocate(own.packed_bytes);
      gpu_.run([&] { own.pack(operands_); });
    }
  }

  std::size_t candidates() const override { return offered_.size(); }
  bool add_reserves() override { return offer_plain(); }

  void select(std::size_t candidate) override {
    timer_ = LaunchTimer(gpu_);
    workspace_.reset();
    operands_.workspace = nullptr;
    chosen_ = candidate;
    provide_workspace();
  }

  Algorithm algorithm() const override {
    Algorithm chosen{offered_[chosen_].name, offered_[chosen_].workspace_bytes, timer_.warnings()};
    std::ranges::copy(recipe_.warnings, std::back_inserter(chosen.warnings));
    if (chosen_ >= tuned_count_) {
      chosen.warnings.push_back(
          {"plain kernel", "it is not tuned, so its time is not what this GPU could do"});
    } else if (recipe_.candidates.plain) {
      chosen.reserve = recipe_.candidates.plain->name;
    }
    return chosen;
  }

  void poison_output(std::size_t number, std::uint8_t byte) override {
    gpu_.set_bytes(output(number), byte, outputs_.at(number).bytes());
  }

  void restore() override {
    if (recipe_.updated_input) {
      gpu_.copy(operands_.output, operands_.inputs[*recipe_.updated_input], outputs_[0].bytes());
    }
  }

  double time_launches(std::int64_t count) override {
    provide_workspace();
    return timer_.time_us(count, [&] { offered_[chosen_].launch(operands_); });
  }

  Tensor read_output(std::size_t number) override {
    return fetch_tensor(gpu_, outputs_.at(number), output(number), recipe_.output_order);
  }

 private:
  void* output(std::size_t number) const {
    return number == 0 ? operands_.output : operands_.more_outputs.at(number - 1);
  }
  void* allocate(std::int64_t bytes) { return memory_.emplace_back(gpu_.allocate(bytes)).get(); }

  bool offer_plain() {
    const bool is_new = recipe_.candidates.plain && offered_.size() == tuned_count_;
    if (is_new) {
      offered_.push_back(*recipe_.candidates.plain);
    }
    return is_new;
  }

  void provide_workspace() {
    if (const std::int64_t bytes = offered_.at(chosen_).workspace_bytes; !workspace_ && bytes > 0) {
      operands_.workspace = workspace_.emplace(gpu_.allocate(bytes)).get();
    }
  }

  Gpu& gpu_;
  Problem problem_;
  std::vector<TensorSpec> outputs_;
  GpuRecipe recipe_;
  std::vector<cuda::Candidate> offered_;  ///< The tuned ones, and after them perhaps the plain one.
  std::size_t tuned_count_;
  std::size_t chosen_ = 0;
  LaunchTimer timer_;
  std::vector<GpuMemory> memory_;
  std::optional<GpuMemory> workspace_;
  cuda::Operands operands_;
};

}  // namespace

std::unique_ptr<Kernel> make_gpu_kernel(Gpu& gpu, const Problem& problem, GpuRecipe recipe) {
  return std::make_unique<GpuKernel>(gpu, problem, std::move(recipe));
}

}  // namespace opscope
