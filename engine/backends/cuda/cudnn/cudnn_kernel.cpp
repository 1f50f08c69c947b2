#include "engine/backends/cuda/cudnn/cudnn_kernel.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/backends/cuda/gpu/gpu_tensor.h"
#include "engine/backends/cuda/gpu/launch_timer.h"
#include "engine/base/errors.h"
#include "engine/base/text.h"

namespace opscope::cudnn {
namespace {

std::string describe(const EngineConfig& config) {
  constexpr std::array<std::pair<cudnnBackendNumericalNote_t, const char*>, 4> words{{
      {CUDNN_NUMERICAL_NOTE_TENSOR_CORE, "tensor cores"},
      {CUDNN_NUMERICAL_NOTE_WINOGRAD, "Winograd"},
      {CUDNN_NUMERICAL_NOTE_FFT, "FFT"},
      {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, "nondeterministic"},
  }};
  std::vector<std::string> notes;
  for (const auto& [note, word] : words) {
    if (config.has(note)) {
      notes.emplace_back(word);
    }
  }
  return notes.empty() ? config.name : config.name + " (" + join(notes) + ")";
}

class CudnnKernel final : public Kernel {
 public:
  CudnnKernel(LibraryGpu& gpu, Problem problem, Recipe recipe, const DeviceOptions& options)
      : gpu_(gpu),
        problem_(std::move(problem)),
        recipe_(std::move(recipe)),
        timer_(gpu),
        planner_(recipe_.alternatives, gpu.target(),
                 {.workspace_bytes = options.workspace_limit,
                  .true_f32 = problem_.types.input == Dtype::f32,
                  .engine = options.algorithm}),
        candidates_(planner_.first_tier()),
        favourites_(candidates_.size()),
        steps_{candidates_.front()} {
    for (const Graph& graph : recipe_.followers) {
      try {
        steps_.push_back(
            Planner({graph}, gpu.target(), {options.workspace_limit}).first_tier(1).front());
      } catch (const Unsupported& reason) {
        throw Unsupported(
            std::string("a lone pointwise step needs an engine compiled at run time: ") +
            reason.what());
      }
    }
    for (const Plan& step : steps_) {
      for (const GraphTensor& tensor : real_tensors(step.graph)) {
        sizes_[tensor.id] = tensor.bytes();
      }
    }
  }

  /// A candidate whose workspace cannot be had drops out, so none is counted before it is chosen.
  Footprint footprint() const override {
    Footprint total{.device = workspace_ ? workspace_bytes() : 0};
    for (const auto& [id, bytes] : sizes_) {
      total.device += bytes;
    }
    return total;
  }

  void load(const Tensors& inputs) override {
    for (const auto& [id, bytes] : sizes_) {
      if (!memory_.contains(id)) {
        memory_.emplace(id, gpu_.allocate(bytes));
      }
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const GraphTensor& tensor = recipe_.inputs[i];
      auto* const first = static_cast<std::byte*>(pointer(tensor));
      store_tensor(gpu_, first, inputs[i], order_for(inputs[i].spec(), tensor.channels_last));
      // Where the recipe wants copies of the input, each step doubles them.
      for (std::int64_t done = inputs[i].spec().bytes(); done < tensor.bytes(); done *= 2) {
        gpu_.copy(first + done, first, std::min(done, tensor.bytes() - done));
      }
    }
  }

  std::size_t candidates() const override { return candidates_.size(); }

  bool add_reserves() override {
    const std::vector<Plan> reserves = planner_.next_tier();
    candidates_.insert(candidates_.end(), reserves.begin(), reserves.end());
    return !reserves.empty();
  }

  void select(std::size_t candidate) override {
    timer_ = LaunchTimer(gpu_);
    launches_.clear();
    workspace_.reset();
    steps_.front() = candidates_.at(chosen_ = candidate);
    if (workspace_bytes() > 0) {
      workspace_ = gpu_.allocate(workspace_bytes());
    }
    for (const Plan& step : steps_) {
      std::vector<void*> pointers;
      for (const GraphTensor& tensor : real_tensors(step.graph)) {
        pointers.push_back(pointer(tensor));
      }
      launches_.emplace_back(step, pointers, workspace_ ? workspace_->get() : nullptr);
    }
  }

  Algorithm algorithm() const override {
    const EngineConfig& main = steps_.front().config;
    Algorithm algorithm{.workspace_bytes = workspace_bytes(), .warnings = timer_.warnings()};
    for (const Plan& step : steps_) {
      algorithm.name += (algorithm.name.empty() ? "" : " + ") + describe(step.config);
    }
    if (problem_.layout == Layout::native && steps_.front().graph.front().pool) {
      algorithm.name += recipe_.output.channels_last ? " in nhwc" : " in nchw";
    }
    algorithm.numerics = numerics_of(steps_.front().graph, main);
    const auto is_ranked = [](const Plan& plan) { return !plan.config.fallback; };
    const bool beat_the_ranked =
        chosen_ < favourites_ &&
        std::ranges::any_of(std::span(candidates_).first(favourites_), is_ranked);
    if (main.fallback && !beat_the_ranked) {
      algorithm.warnings.push_back(
          {"fallback engine", "cuDNN offers it as one that works, not as a fast one"});
    }
    if (const std::optional<Warning> warning = planner_.workspace_warning()) {
      algorithm.warnings.push_back(*warning);
    }
    if (problem_.types.input == Dtype::tf32 && !main.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) {
      algorithm.warnings.push_back({"plain f32", "the fastest engine does not use tensor cores"});
    }
    if (recipe_.output.dtype == Dtype::s32 && !main.tensor_cores && !nvrtc_is_loaded()) {
      algorithm.warnings.push_back({"no tensor cores",
                                    "cuDNN needs NVRTC for them here, and it is not loaded; "
                                    "`opscope devices` says how to get it"});
    }
    return algorithm;
  }

  void poison_output(std::size_t /*number*/, std::uint8_t byte) override {
    gpu_.set_bytes(pointer(recipe_.output), byte, recipe_.output.bytes());
  }

  double time_launches(std::int64_t count) override {
    if (launches_.empty()) {
      select(chosen_);
    }
    return timer_.time_us(count, [&] {
      for (const Launch& launch : launches_) {
        gpu_.execute(launch);
      }
    });
  }

  Tensor read_output(std::size_t /*number*/) override {
    return fetch_tensor(gpu_, problem_.first_output(), pointer(recipe_.output),
                        order_for(problem_.first_output(), recipe_.output.channels_last));
  }

 private:
  void* pointer(const GraphTensor& tensor) const { return memory_.at(tensor.id).get(); }

  /// The steps share one workspace.
  std::int64_t workspace_bytes() const {
    return std::ranges::max_element(steps_, {}, &Plan::workspace_bytes)->workspace_bytes;
  }

  LibraryGpu& gpu_;
  Problem problem_;
  Recipe recipe_;
  LaunchTimer timer_;
  Planner planner_;
  std::vector<Plan> candidates_;
  std::size_t favourites_;  ///< How many of them are of the first tier.
  std::size_t chosen_ = 0;
  std::vector<Plan> steps_;  ///< The selected candidate, then the followers.
  std::map<std::int64_t, std::int64_t> sizes_;
  std::map<std::int64_t, GpuMemory> memory_;
  std::optional<GpuMemory> workspace_;
  std::vector<Launch> launches_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(LibraryGpu& gpu, const Problem& problem, Recipe recipe,
                                    const DeviceOptions& options) {
  const std::shared_ptr<const Recipe> second_choice = recipe.second_choice;
  // An engine's name means something else in another layout, so it stays with the first that has
  // any.
  if (!second_choice || (!options.algorithm.empty() &&
                         !engine_configs(recipe.alternatives.front(), gpu.target()).empty())) {
    return std::make_unique<CudnnKernel>(gpu, problem, std::move(recipe), options);
  }
  try {
    return std::make_unique<CudnnKernel>(gpu, problem, std::move(recipe), options);
  } catch (const Unsupported&) {
    return std::make_unique<CudnnKernel>(gpu, problem, *second_choice, options);
  }
}

}  // namespace opscope::cudnn
