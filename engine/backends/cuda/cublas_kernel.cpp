#include "engine/backends/cuda/cublas_kernel.h"

#include "engine/backends/cuda/gpu_tensor.h"
#include "engine/backends/cuda/launch_timer.h"
#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/ops/matmul/matmul.h"

namespace opscope {
namespace {

/// An ordinary run times only the head of the heuristics' ranking.
constexpr std::size_t most_gemm_candidates = 8;

/// The integer tensor-core kernels want the terms of both operands side by side, which cuBLAS calls
/// TN. So an s8 operand that is the other way round is transposed as it is loaded.
std::array<bool, 2> operands_to_turn(const Problem& problem) {
  const MatrixProduct product = as_product(problem);
  const bool is_s8 = problem.dtype == Dtype::s8;
  return {is_s8 && product.first_is_transposed, is_s8 && !product.second_is_transposed};
}

/// A name may leave out the last of an algorithm's settings.
bool is_named(const GemmPlan& plan, const std::string& name) {
  return plan.name == name || plan.name.starts_with(name + '_');
}

/// A row-major matrix is its transpose in column-major, and (XY)ᵀ = YᵀXᵀ.
GemmCall call_for(const Problem& problem) {
  const MatrixProduct product = as_product(problem);
  const auto [turns_first, turns_second] = operands_to_turn(problem);
  return {product.batch,
          product.columns,
          product.rows,
          product.terms,
          product.second_is_transposed != turns_second,
          product.first_is_transposed != turns_first,
          problem.dtype,
          problem.out_dtype()};
}

class CublasKernel final : public Kernel {
 public:
  CublasKernel(LibraryGpu& gpu, Problem problem, const DeviceOptions& options)
      : gpu_(gpu), problem_(std::move(problem)), output_(problem_.output()), timer_(gpu) {
    plans_ = gpu.plan_gemm(call_for(problem_), options.workspace_limit);
    std::erase_if(plans_, [&](const GemmPlan& plan) {
      return !options.algorithm.empty() && !is_named(plan, options.algorithm);
    });
    plans_.resize(std::min(plans_.size(), most_gemm_candidates));
    if (plans_.empty()) {
      throw Unsupported(
          std::string("cuBLASLt has no algorithm for it on this GPU") +
          (problem_.dtype == Dtype::s8 ? "; in s8 its sizes must be multiples of 4" : ""));
    }
  }

  Footprint footprint() const override {
    return {0, problem_.bytes() + (workspace_ ? plans_[chosen_].workspace_bytes : 0)};
  }

  void load(const Tensors& inputs) override {
    if (memory_.empty()) {
      for (const TensorSpec& spec : {inputs[0].spec(), inputs[1].spec(), output_}) {
        memory_.push_back(gpu_.allocate(spec.bytes()));
      }
    }
    const std::array<bool, 2> turns = operands_to_turn(problem_);
    for (std::size_t i = 0; i < turns.size(); ++i) {
      const std::vector<std::int64_t>& dims = inputs[i].spec().dims;
      store_tensor(gpu_, memory_[i].get(), inputs[i],
                   turns[i] ? Transposition{dims[0], dims[1], dims[2]} : Transposition());
    }
  }

  std::size_t candidates() const override { return plans_.size(); }

  void select(std::size_t candidate) override {
    timer_ = LaunchTimer(gpu_);
    workspace_.reset();
    chosen_ = candidate;
    if (plans_.at(chosen_).workspace_bytes > 0) {
      workspace_ = gpu_.allocate(plans_[chosen_].workspace_bytes);
    }
  }

  Algorithm algorithm() const override {
    Algorithm chosen{plans_[chosen_].name, plans_[chosen_].workspace_bytes, timer_.warnings()};
    const auto [turns_first, turns_second] = operands_to_turn(problem_);
    if (turns_first || (turns_second && !as_product(problem_).second_is_weights)) {
      chosen.warnings.emplace_back(
          "transposed beforehand: cuBLAS's s8 kernels need the terms of each sum side by side, and "
          "putting them so is not timed");
    }
    return chosen;
  }

  void poison_output(std::uint8_t byte) override {
    gpu_.set_bytes(memory_[2].get(), byte, output_.bytes());
  }

  double time_launches(std::int64_t count) override {
    return timer_.time_us(count, [&] {
      plans_[chosen_].launch(memory_[1].get(), memory_[0].get(), memory_[2].get(),
                             workspace_ ? workspace_->get() : nullptr);
    });
  }

  Tensor read_output() override { return download_tensor(gpu_, output_, memory_[2].get(), false); }

 private:
  LibraryGpu& gpu_;
  Problem problem_;
  TensorSpec output_;
  LaunchTimer timer_;

  std::vector<GemmPlan> plans_;
  std::size_t chosen_ = 0;
  std::vector<GpuMemory> memory_;  ///< The two inputs and the output.
  std::optional<GpuMemory> workspace_;
};

}  // namespace

std::unique_ptr<Kernel> make_cublas_kernel(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options) {
  return std::make_unique<CublasKernel>(gpu, problem, options);
}

std::vector<std::string> cublas_algorithms(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options) {
  std::vector<std::string> names;
  for (const GemmPlan& plan : gpu.plan_gemm(call_for(problem), options.workspace_limit)) {
    add_once(names, plan.name);
  }
  return names;
}

}  // namespace opscope
