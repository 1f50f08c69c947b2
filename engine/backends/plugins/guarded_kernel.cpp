#include "engine/backends/plugins/guarded_kernel.h"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <thread>
#include <utility>

#include "engine/backends/plugins/launch_watch.h"
#include "engine/backends/plugins/stirred_input.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/model/operator.h"
#include "engine/ops/tensor_queries.h"
#include "kernels/random.h"

namespace opscope {
namespace {

Layout layout_among(const std::vector<Layout>& taken, const Problem& problem) {
  if (!problem.op->has_layout) {
    return Layout::nchw;
  }
  if (problem.layout != Layout::native && !contains(taken, problem.layout)) {
    throw Unsupported(
        fmt::format("it does not list {} among its layouts", name_of(problem.layout)));
  }
  return problem.layout == Layout::native ? taken.front() : problem.layout;
}

class GuardedKernel final : public Kernel {
 public:
  GuardedKernel(PlugInHome& home, Problem problem, int threads, std::string name,
                std::string combination)
      : home_(home),
        arena_(*home.arena),
        problem_(std::move(problem)),
        layout_(layout_among(home.code->layouts(), problem_)),
        threads_(threads),
        name_(combination.empty() ? std::move(name) : combination),
        combination_(std::move(combination)),
        timer_(arena_.make_timer()),
        thread_check_(threads) {}

  GuardedKernel(const GuardedKernel&) = delete;
  GuardedKernel& operator=(const GuardedKernel&) = delete;
  ~GuardedKernel() override { home_.cold_memory.clear(); }

  /// Its tensors and an output of its own; and on the host, the inputs' copies and the witnesses.
  Footprint footprint() const override {
    const std::int64_t own = problem_.bytes() + output_bytes_;
    const std::int64_t copies = 2 * problem_.bytes() + 2 * output_bytes_;
    return arena_.gpu() ? Footprint{copies, own + problem_.bytes()} : Footprint{copies + own};
  }

  /// Each load has new addresses, and the other end of each tensor next to a guard page.
  void load(const Tensors& values) override {
    take_over();
    outputs_.forget_made();
    binding_.reset();
    watch_.reset();
    kept_.clear();
    stirred_.clear();
    const auto tight = loads_++ % 2 == 0 ? Arena::TightEnd::back : Arena::TightEnd::front;
    std::vector<PlugInTensor> fresh;
    for (const TensorSpec& spec : problem_.inputs()) {
      fresh.emplace_back(spec.role == TensorRole::scalar ? *host_ : arena_, problem_, spec, layout_,
                         tight);
    }
    std::vector<PlugInTensor> fresh_outputs;
    for (const TensorSpec& spec : problem_.outputs()) {
      fresh_outputs.emplace_back(arena_, problem_, spec, layout_, tight);
    }
    inputs_ = std::move(fresh);
    outputs_ = {std::move(fresh_outputs), {}, inputs_};
    outputs_.forget_made();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      stirred_.emplace_back(inputs_[i], values.at(i),
                            problem_.op->input_records(problem_, inputs_[i].spec()));
      if (inputs_[i].spec().role == TensorRole::structured && !first_structured_.contains(i)) {
        first_structured_.emplace(i, values[i].clone());
      }
    }
    launches_ = 0;
    has_last_witness_ = turns_inputs_ = false;
    binding_ = home_.code->bind(
        {problem_, layout_, inputs_, outputs_.given, threads_, arena_, combination_});
  }

  Algorithm algorithm() const override {
    Algorithm algorithm{.name = name_, .warnings = timer_->warnings()};
    if (binding_) {
      algorithm.numerics = binding_->numerics();
      std::ranges::copy(binding_->warnings(recent_us_), std::back_inserter(algorithm.warnings));
    }
    algorithm.numerics.rounds_activations = problem_.has_block_weights();
    algorithm.numerics.rounds_scores = problem_.op->name == "attention";
    if (algorithm.numerics.transformed) {
      algorithm.warnings.push_back(
          {"wider tolerance", "it may use Winograd's transform or an FFT"});
    }
    if (turns_inputs_) {
      algorithm.warnings.push_back(
          {"all inputs rewritten",
           "it was faster where they had changed little, so each launch got "
           "other values throughout"});
    }
    if (!arena_.gpu() && thread_check_.busy_cpus() < 0.25) {
      algorithm.warnings.push_back(
          {"mostly waiting",
           "it used no CPU for most of its time, so it sleeps, or the threads or "
           "processes that it starts had to wait for one"});
    }
    if (took_more_threads_) {
      algorithm.warnings.push_back(
          {"more threads",
           "samples in which it kept more CPUs busy than it has threads were set "
           "aside"});
    }
    constexpr std::int64_t fewest_runs = 16;
    if (watch_ &&
        std::ranges::max_element(stirred_, {}, &StirredInput::runs)->runs() < fewest_runs) {
      algorithm.warnings.push_back({"unguarded",
                                    "so few of its values can change that a kernel that keeps "
                                    "earlier outputs would not be noticed"});
    }
    return algorithm;
  }

  void poison_output(std::size_t number, std::uint8_t byte) override {
    poison_.at(number) = byte;
    is_poisoned_ = true;
  }

  /// A real program keeps its interpreter in the caches, and fetching that would take longer than
  /// many a layer. After a prepare step, though, the weights may be anywhere.
  void restore() override {
    home_.shares_our_team = binding_ && binding_->shares_our_team() && !arena_.gpu();
    home_.cold_memory.clear();
    if (binding_ && binding_->is_interpreted() && !binding_->has_prepared() && !arena_.gpu()) {
      for (std::size_t i = 0; i < outputs_.made.size(); ++i) {
        home_.cold_memory.emplace_back(outputs_.made[i], outputs_.given[i].memory().bytes);
      }
      for (const PlugInTensor& input : inputs_) {
        home_.cold_memory.emplace_back(input.memory().data, input.memory().bytes);
      }
    }
  }

  double time_launches(std::int64_t count) override {
    take_over();
    if (std::exchange(is_poisoned_, false)) {
      return launch_for_check();
    }
    double us = 0;
    if (!home_.cpu_clock) {
      home_.cpu_clock.emplace();
    }
    if (!home_.own_waits) {
      home_.own_waits.emplace().add("/proc/thread-self");
    }
    home_.own_waits->take_wait_us();
    FamilyClock::Reading before;
    FamilyClock::Reading after;
    const double wall_us = run_by_honest_clock([&] {
      before = home_.cpu_clock->read();
      for (std::int64_t i = 0; i < count; ++i) {
        us += launch_watched();
      }
      after = home_.cpu_clock->read();
    });
    thread_check_.note_wait(home_.own_waits->take_wait_us());
    const double cpu_us = after.all_us - before.all_us;
    home_.hides_waits = after.known_threads_us - before.known_threads_us < 0.75 * cpu_us;
    if (!thread_check_.admits(wall_us, cpu_us)) {
      took_more_threads_ = true;
      home_.unfair_us += us;
    }
    overhead_us_ += wall_us - us;
    recent_us_ = us / static_cast<double>(count);
    return us;
  }

  Tensor read_output(std::size_t number) override {
    const Tensor checked = std::move(checked_outputs_.at(number));
    return outputs_.given[number].in_canonical_order(checked);
  }

  std::vector<TensorPlace> tensor_places() const override {
    std::vector<TensorPlace> places;
    const auto add = [&](const PlugInTensor& tensor) {
      places.push_back({tensor.spec().name, reinterpret_cast<std::intptr_t>(tensor.memory().data),
                        tensor.memory().bytes});
    };
    std::ranges::for_each(inputs_, add);
    std::ranges::for_each(outputs_.given, add);
    return places;
  }

  double take_overhead_us() override { return std::max(std::exchange(overhead_us_, 0), 0.0); }

  void watch(std::uint64_t seed) override {
    watch_.emplace(arena_, outputs_, seed);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].spec().role != TensorRole::structured &&
          (!inputs_[i].is_weight() || !binding_->has_prepared())) {
        stirred_[i].start(random_bits(seed, i));
      }
    }
    take_over();
    turns_inputs_ = gains_from_old_values();
    if (turns_inputs_) {
      witness_launch_on_old_values();
    }
    rewrite_inputs(turn_of(launches_));
  }

  std::optional<Witness> next_witness(bool is_over) override {
    if (!std::exchange(is_handing_over_, true)) {
      std::ranges::move(watch_.value().take_kept(), std::back_inserter(kept_));
      if (is_over && has_last_witness_) {
        kept_.push_back({Witness::Kind::last, launches_, outputs_.copy()});
      }
      owes_halved_witness_ = is_over;
    }
    if (kept_.empty()) {
      require_tensors_intact();
      if (!std::exchange(owes_halved_witness_, false)) {
        is_handing_over_ = false;
        return std::nullopt;
      }
      launch_on_halved_values();
    }
    const LaunchWatch::Kept kept = std::move(kept_.front());
    kept_.pop_front();
    Witness witness{kept.kind, kept.number};
    for (std::size_t i = 0; i < kept.outputs.size(); ++i) {
      witness.outputs.push_back(outputs_.given[i].in_canonical_order(kept.outputs[i]));
    }
    for (StirredInput& input : stirred_) {
      witness.inputs.push_back(input.as_at(kept.number, turn_of(kept.number)));
    }
    return witness;
  }

  std::string suspicion() override {
    take_over();
    require_tensors_intact();
    // A launch that is still at work has to start from a spoiled output, or nothing would change.
    constexpr std::chrono::milliseconds time_to_finish(100);
    std::this_thread::sleep_for(time_to_finish);
    timer_->time_us([&] { outputs_.spoil(all_ones_); }, launch_);
    const Tensors at_return = outputs_.copy();
    std::this_thread::sleep_for(time_to_finish);
    if (!std::ranges::equal(at_return, outputs_.copy(), std::not_fn(first_difference))) {
      return "its output changed after it had returned, so a thread or a stream of its own was "
             "still at work";
    }
    return binding_->hint();
  }

 private:
  /// Comes before anything that runs the plug-in's code.
  void take_over() {
    home_.cold_memory.clear();
    if (const auto last = home_.put_output_away.lock(); last != put_output_away_) {
      home_.put_output_away = put_output_away_;
      if (last) {
        (*last)();
      }
    }
  }

  std::int64_t turn_of(std::int64_t launch) const {
    const std::int64_t turn = launch == launch_on_old_values_ ? launch - 1 : launch;
    return turns_inputs_ ? turn : 0;
  }

  void rewrite_inputs(std::int64_t turn) {
    for (StirredInput& input : stirred_) {
      input.rewrite(launches_, turn);
    }
  }

  /// Whether it is faster on inputs that have changed little, as it would be if it kept results for
  /// rows or tiles. Both kinds of launch follow a write of all inputs, and so find the same caches.
  bool gains_from_old_values() {
    constexpr int fewest_pairs = 3;
    constexpr int most_pairs = 12;
    constexpr double enough_us = 1e5;
    const Stopwatch watch;
    std::array<std::vector<double>, 2> times_us;  // On new values, and on old ones. Ascending.
    // The lower quartiles, so that one lucky launch does not decide.
    const auto gains = [&] {
      const std::size_t place = times_us[0].size() / 4;
      return times_us[0][place] >= 1.3 * times_us[1][place] + 1;
    };
    for (int pair = 1; pair <= most_pairs; ++pair) {
      for (std::vector<double>& own : times_us) {
        ++launches_;
        rewrite_inputs(pair);
        own.push_back(timer_->time_us([] {}, launch_));
        std::ranges::sort(own);
      }
      const double spent_us = watch.microseconds();
      if (!gains() && (pair >= fewest_pairs || spent_us > enough_us)) {
        return false;
      }
      if (pair >= fewest_pairs && spent_us > 10 * enough_us) {
        break;
      }
    }
    return true;
  }

  /// Its gain may come from an output that is out of date, which new values would never show.
  void witness_launch_on_old_values() {
    launch_on_old_values_ = launches_ + 2;
    while (launches_ < launch_on_old_values_) {
      rewrite_inputs(turn_of(++launches_));
      timer_->time_us([] {}, launch_);
    }
    kept_.push_back({Witness::Kind::fastest, launches_, outputs_.copy()});
  }

  /// Stirring leaves such things as an input's largest value as they were.
  void launch_on_halved_values() {
    take_over();
    std::ranges::for_each(stirred_, &StirredInput::halve);
    for (const auto& [i, values] : first_structured_) {
      stirred_[i] = StirredInput(inputs_[i], values, std::nullopt);
    }
    rewrite_inputs(turn_of(++launches_));
    timer_->time_us([&] { outputs_.spoil(all_ones_); }, launch_);
    kept_.push_back({Witness::Kind::halved, launches_, outputs_.copy()});
  }

  double launch_for_check() {
    // It may be the first, which may compile on any number of threads, so those are not counted.
    double us = 0;
    checked_outputs_ = outputs_.blank();
    run_by_honest_clock([&] {
      us = timer_->time_us([&] { outputs_.spoil(poison_); }, launch_);
      outputs_.read_into(checked_outputs_);
    });
    require_tensors_intact();
    require_no_stray_work();
    return us;
  }

  double launch_watched() {
    if (!watch_) {
      return timer_->time_us([] {}, launch_);
    }
    ++launches_;
    has_last_witness_ = true;
    if (turns_inputs_) {
      rewrite_inputs(launches_);
    }
    watch_->choose_marks();
    const double us = timer_->time_us(stir_and_mark_, launch_);
    watch_->after_launch(launches_, us);
    return us;
  }

  void require_tensors_intact() {
    std::ranges::for_each(outputs_.given, &PlugInTensor::require_bands_intact);
    for (StirredInput& input : stirred_) {
      input.require_unchanged(launches_, turn_of(launches_));
    }
  }

  /// A busy host can delay any one wait, so all three must be long.
  void require_no_stray_work() {
    constexpr double longest_idle_wait_us = 25;
    double us = 0;
    for (int i = 0; i < 3; ++i) {
      us = arena_.stray_work_us(launch_);
      if (us <= longest_idle_wait_us) {
        return;
      }
    }
    throw std::runtime_error(
        fmt::format("{}: the GPU was busy for {:.0f} µs after the stream "
                    "that it was given had finished",
                    stray_work_opening, us));
  }

  PlugInHome& home_;
  Arena& arena_;
  std::unique_ptr<Arena> host_ = make_host_arena();  ///< For scalars.
  Problem problem_;
  std::int64_t output_bytes_ = problem_.output_bytes();
  Layout layout_;
  int threads_;
  std::string name_;
  std::string combination_;
  std::unique_ptr<Arena::Timer> timer_;
  ThreadCheck thread_check_;
  bool took_more_threads_ = false;

  int loads_ = 0;
  std::vector<PlugInTensor> inputs_;
  PlugInOutputs outputs_;
  std::vector<StirredInput> stirred_;
  /// Indices and masks cannot be stirred or halved, so the first load's serve as other values.
  std::map<std::size_t, Tensor> first_structured_;
  std::unique_ptr<Binding> binding_;

  std::vector<std::uint8_t> all_ones_ = std::vector<std::uint8_t>(problem_.outputs().size(), 0xFF);
  std::vector<std::uint8_t> poison_ = all_ones_;
  bool is_poisoned_ = false;  ///< Then the next launch is a checked one.
  Tensors checked_outputs_;
  std::optional<LaunchWatch> watch_;
  std::int64_t launch_on_old_values_ = 0;
  std::int64_t launches_ = 0;  ///< Those that were watched.
  std::deque<LaunchWatch::Kept> kept_;
  bool turns_inputs_ = false;
  bool has_last_witness_ = false;
  bool is_handing_over_ = false;
  bool owes_halved_witness_ = false;
  double overhead_us_ = 0;
  double recent_us_ = 0;

  std::function<void()> launch_ = [this] {
    outputs_.forget_made();  // A launch that throws may have freed the last outputs.
    binding_->launch(outputs_.made);
  };
  std::function<void()> stir_and_mark_ = [this] {
    for (const StirredInput& input : stirred_) {
      if (!turns_inputs_) {
        input.stir(launches_);
      }
    }
    watch_->place_marks();
  };
  std::shared_ptr<std::function<void()>> put_output_away_ =
      std::make_shared<std::function<void()>>([this] { outputs_.put_away(); });
};

}  // namespace

std::unique_ptr<Kernel> make_guarded_kernel(PlugInHome& home, const Problem& problem, int threads,
                                            std::string name, std::string combination) {
  return std::make_unique<GuardedKernel>(home, problem, threads, std::move(name),
                                         std::move(combination));
}

}  // namespace opscope
