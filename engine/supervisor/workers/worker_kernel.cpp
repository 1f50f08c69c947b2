#include "engine/supervisor/workers/worker_kernel.h"

#include "engine/backends/plugins/time_guard.h"
#include "engine/base/errors.h"
#include "engine/supervisor/workers/bad_access.h"
#include "engine/supervisor/workers/worker_tensor.h"

namespace opscope {
namespace {

class WorkerKernel final : public Kernel {
 public:
  WorkerKernel(std::shared_ptr<Worker> worker, const Message& planned, int threads,
               Patience patience, const std::string& range)
      : held_(std::move(worker), planned.at("value")),
        threads_(threads),
        patience_(patience),
        range_(range) {
    take_state(planned);
  }

  Footprint footprint() const override { return footprint_; }
  std::size_t candidates() const override { return candidates_; }
  Algorithm algorithm() const override { return algorithm_; }
  bool is_lost() const override { return !held_.worker()->is_alive(); }

  void load(const Tensors& inputs) override {
    SharedTensors shared;
    Message described = Message::array();
    for (const Tensor& input : inputs) {
      described.push_back(send_tensor(input, shared));
    }
    ask("load", patience_.transfer_s, {{"inputs", described}});
  }

  bool add_reserves() override { return ask("add_reserves", patience_.launch_s); }
  void select(std::size_t candidate) override {
    ask("select", patience_.transfer_s, {{"candidate", candidate}});
  }
  void poison_output(std::uint8_t byte) override {
    ask("poison", patience_.transfer_s, {{"byte", byte}});
  }
  void restore() override { ask("restore", patience_.transfer_s); }
  double time_launches(std::int64_t count) override {
    return ask("launch", patience_.launch_s, {{"count", count}, {"range", range_}});
  }
  Tensor read_output() override {
    return receive_tensor(held_.worker(), ask("read", patience_.transfer_s));
  }

  void watch(std::uint64_t seed) override { ask("watch", patience_.transfer_s, {{"seed", seed}}); }
  std::string suspicion() override {
    return ask("suspicion", patience_.transfer_s + patience_.launch_s);
  }

  std::optional<Witness> next_witness(bool is_over) override {
    const Message described = ask("witness", patience_.transfer_s, {{"is_over", is_over}});
    if (described.is_null()) {
      return std::nullopt;
    }
    Witness witness{described.at("kind"),
                    described.at("number"),
                    {},
                    attach_tensor(described.at("output"), Tensor::Access::read)};
    for (const Message& input : described.at("inputs")) {
      witness.inputs.push_back(attach_tensor(input, Tensor::Access::read));
    }
    return witness;
  }

  std::optional<Round> delegate_round(const RoundPlan& plan) override {
    // Signs of life come between samples and a few times a second, and a long round's samples are
    // batches of launches.
    const double between_signs_s = 0.3 + plan.budget_us * plan.turns / 1e6 / 100;
    return ask("round", patience_.launch_s + between_signs_s, {{"plan", plan}}).get<Round>();
  }

 private:
  Message ask(const char* call, double patience_s, Message request = Message::object()) {
    request.update({{"call", call}, {"kernel", held_.number()}, {"threads", threads_}});
    const double asked_us = system_clock_us();
    const Message state = call_worker(request, patience_s);
    // Both processes have one clock, so the worker's reading must lie between two of ours.
    constexpr double rounding_us = 1;
    if (const double us = state.at("clock_us");
        us < asked_us - rounding_us || us > system_clock_us() + rounding_us) {
      throw std::runtime_error(patched_clock_reason);
    }
    take_state(state);
    return state.at("value");
  }

  Message call_worker(const Message& request, double patience_s) const {
    Worker& worker = *held_.worker();
    try {
      return worker.call(request, patience_s);
    } catch (const WorkerDied& death) {
      const std::string cause = describe_bad_address(worker.bad_address().value_or(0), places_);
      throw WorkerDied(cause.empty() ? death.what() : cause + ", and " + death.what());
    }
  }

  void take_state(const Message& state) {
    state.at("footprint").get_to(footprint_);
    state.at("candidates").get_to(candidates_);
    state.at("algorithm").get_to(algorithm_);
    state.at("places").get_to(places_);
  }

  HeldByWorker held_;
  int threads_;
  Patience patience_;
  const std::string& range_;
  Footprint footprint_;
  std::size_t candidates_ = 1;
  Algorithm algorithm_;
  std::vector<TensorPlace> places_;
};

}  // namespace

Patience patience_for(const Problem& problem, const DeviceOptions& options, bool profiled,
                      bool is_plug_in) {
  const double least_s = is_plug_in ? Worker::plug_in_patience_s : 60;
  constexpr double slowest_flops = 1e9;
  constexpr double slowest_bytes_per_s = 1e8;
  constexpr double profiler_slowdown = 10;
  const double suited_s = (profiled ? profiler_slowdown : 1) *
                          (least_s + problem.flops() / slowest_flops +
                           static_cast<double>(problem.bytes()) / slowest_bytes_per_s);
  return {options.timeout_s > 0 ? options.timeout_s : suited_s,
          std::max(options.timeout_s, suited_s)};
}

std::unique_ptr<Kernel> make_worker_kernel(std::shared_ptr<Worker> worker, const Message& planned,
                                           int threads, Patience patience,
                                           const std::string& range) {
  return std::make_unique<WorkerKernel>(std::move(worker), planned, threads, patience, range);
}

}  // namespace opscope
