#include "engine/supervisor/workers/worker_kernel.h"

#include <fmt/format.h>

#include "engine/backends/plugins/arena.h"
#include "engine/backends/plugins/time_guard.h"
#include "engine/base/errors.h"
#include "engine/supervisor/workers/worker_tensor.h"

namespace opscope {
namespace {

/// Empty if the address of a crash is beside none of a plug-in's tensors.
std::string describe_bad_address(std::int64_t address, std::span<const TensorPlace> places) {
  std::int64_t nearest = Arena::guard_bytes;
  std::string text;
  for (const auto& [name, start, bytes] : places) {
    const bool is_before = address < start;
    const std::int64_t distance = is_before ? start - address : address - (start + bytes);
    if (distance >= 0 && distance < nearest) {
      nearest = distance;
      text = fmt::format("it read or wrote {} of its tensor {}",
                         is_before ? "before the start" : "past the end", name);
    }
  }
  return text;
}

class WorkerKernel final : public Kernel {
 public:
  WorkerKernel(std::shared_ptr<Worker> worker, worker_calls::KernelState planned, int threads,
               Patience patience, const std::string& range)
      : held_(std::move(worker), planned.number),
        state_(std::move(planned)),
        threads_(threads),
        patience_(patience),
        range_(range) {}

  Footprint footprint() const override { return state_.footprint; }
  std::size_t candidates() const override { return state_.candidates; }
  Algorithm algorithm() const override { return state_.algorithm; }
  bool is_lost() const override { return !held_.worker()->is_alive(); }

  void load(const Tensors& inputs) override {
    SharedTensors shared;
    worker_calls::Load call;
    for (const Tensor& input : inputs) {
      call.inputs.push_back(send_tensor(input, shared));
    }
    ask(call, patience_.transfer_s);
  }

  bool add_reserves() override { return ask(worker_calls::AddReserves(), patience_.launch_s); }
  void select(std::size_t candidate) override {
    ask(worker_calls::Select{candidate}, patience_.transfer_s);
  }
  void poison_output(std::size_t number, std::uint8_t byte) override {
    ask(worker_calls::Poison{number, byte}, patience_.transfer_s);
  }
  void restore() override { ask(worker_calls::Restore(), patience_.transfer_s); }
  double time_launches(std::int64_t count) override {
    return ask(worker_calls::Launch{count, range_}, patience_.launch_s);
  }
  Tensor read_output(std::size_t number) override {
    return receive_tensor(held_.worker(), ask(worker_calls::Read{number}, patience_.transfer_s));
  }
  void watch(std::uint64_t seed) override { ask(worker_calls::Watch{seed}, patience_.transfer_s); }
  std::string suspicion() override {
    return ask(worker_calls::AskSuspicion(), patience_.transfer_s + patience_.launch_s);
  }

  std::optional<Witness> next_witness(bool is_over) override {
    const auto attach = [](const std::vector<TensorHandle>& handles) {
      Tensors tensors;
      std::ranges::transform(handles, std::back_inserter(tensors),
                             [](const TensorHandle& one) { return attach_tensor(one); });
      return tensors;
    };
    const auto kept = ask(worker_calls::NextWitness{is_over}, patience_.transfer_s);
    return kept ? std::optional(Witness{kept->kind, kept->number, attach(kept->inputs),
                                        attach(kept->outputs)})
                : std::nullopt;
  }

  std::optional<Round> delegate_round(const RoundPlan& plan) override {
    // Signs of life come between samples and a few times a second, and a long round's samples are
    // batches of launches.
    const double between_signs_s = 0.3 + plan.budget_us * plan.turns / 1e6 / 100;
    return ask(worker_calls::TakeRound{plan}, patience_.launch_s + between_signs_s);
  }

 private:
  template <class Call>
  typename Call::Reply ask(const Call& call, double patience_s) {
    return value_of(request_for(call), patience_s).template get<typename Call::Reply>();
  }

  Message value_of(Message request, double patience_s) {
    request.update({{"kernel", held_.number()}, {"threads", threads_}});
    const double asked_us = system_clock_us();
    Message reply = call_worker(request, patience_s);
    reply.at("state").get_to(state_);
    // Both processes have one clock, so the worker's reading must lie between two of ours.
    constexpr double rounding_us = 1;
    if (state_.clock_us < asked_us - rounding_us ||
        state_.clock_us > system_clock_us() + rounding_us) {
      throw std::runtime_error(patched_clock_reason);
    }
    return std::move(reply.at("value"));
  }

  Message call_worker(const Message& request, double patience_s) const {
    Worker& worker = *held_.worker();
    try {
      return worker.call(request, patience_s);
    } catch (const WorkerDied& death) {
      const std::string cause =
          describe_bad_address(worker.bad_address().value_or(0), state_.places);
      throw WorkerDied(cause.empty() ? death.what() : cause + ", and " + death.what());
    }
  }

  HeldByWorker held_;
  worker_calls::KernelState state_;
  int threads_;
  Patience patience_;
  const std::string& range_;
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

std::unique_ptr<Kernel> make_worker_kernel(std::shared_ptr<Worker> worker,
                                           const worker_calls::KernelState& planned, int threads,
                                           Patience patience, const std::string& range) {
  return std::make_unique<WorkerKernel>(std::move(worker), planned, threads, patience, range);
}

}  // namespace opscope
