#include "engine/supervisor/workers/worker_device.h"

#include <sys/mman.h>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/base/errors.h"
#include "engine/base/omp_threads.h"
#include "engine/base/units.h"
#include "engine/supervisor/workers/worker_tensor.h"
#include "kernels/cpu/fill.h"

namespace opscope {
namespace {

/// How long a case's steps may take before its worker counts as hung.
struct Patience {
  double launch_s;    ///< Also for planning.
  double transfer_s;  ///< For loading and reading, which a short --timeout is not meant to cut.
};

/// Far beyond what the slowest honest kernel needs on a busy machine.
Patience patience_for(const Problem& problem, const DeviceOptions& options, bool profiled) {
  constexpr double least_s = 60;
  constexpr double slowest_flops = 1e9;
  constexpr double slowest_bytes_per_s = 1e8;
  constexpr double profiler_slowdown = 10;
  const double suited_s = (profiled ? profiler_slowdown : 1) *
                          (least_s + problem.flops() / slowest_flops +
                           static_cast<double>(problem.bytes()) / slowest_bytes_per_s);
  return {options.timeout_s > 0 ? options.timeout_s : suited_s,
          std::max(options.timeout_s, suited_s)};
}

/// Shared pages are slow to come by, so they are asked for in pieces between which a stop is
/// heeded.
Tensor populated_tensor(const TensorSpec& spec, const std::stop_token& stop) {
  constexpr std::int64_t piece = 16 * mebibyte;
  Tensor tensor(spec, Tensor::Pages::shared);
  auto* const data = static_cast<std::byte*>(tensor.data());
  const std::int64_t bytes = spec.bytes();
#pragma omp parallel for if (bytes > piece)
  for (std::int64_t first = 0; first < bytes; first += piece) {
    if (!stop.stop_requested()) {
      madvise(data + first, std::min(piece, bytes - first), MADV_POPULATE_WRITE);
    }
  }
  if (stop.stop_requested()) {
    throw Stopped();
  }
  return tensor;
}

class WorkerKernel final : public Kernel {
 public:
  /// `range` is the name under which a profiler is to show the next launch, if any.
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

  std::optional<Round> delegate_round(const RoundPlan& plan) override {
    // Signs of life come between samples and a few times a second, and a long round's samples are
    // batches of launches.
    const double between_signs_s = 0.3 + plan.budget_us * plan.turns / 1e6 / 100;
    return ask("round", patience_.launch_s + between_signs_s, {{"plan", plan}}).get<Round>();
  }

 private:
  Message ask(const char* call, double patience_s, Message request = Message::object()) {
    request.update({{"call", call}, {"kernel", held_.number()}, {"threads", threads_}});
    const Message state = held_.worker()->call(request, patience_s);
    take_state(state);
    return state.at("value");
  }

  void take_state(const Message& state) {
    state.at("footprint").get_to(footprint_);
    state.at("candidates").get_to(candidates_);
    state.at("algorithm").get_to(algorithm_);
  }

  HeldByWorker held_;
  int threads_;
  Patience patience_;
  const std::string& range_;
  Footprint footprint_;
  std::size_t candidates_ = 1;
  Algorithm algorithm_;
};

class WorkerDevice final : public Device {
 public:
  WorkerDevice(DeviceInfo info, DeviceOptions options, std::stop_token stop, bool profiled)
      : info_(std::move(info)),
        options_(std::move(options)),
        stop_(std::move(stop)),
        own_threads_(options_.threads > 0 ? options_.threads : default_threads()),
        profiled_(profiled) {
    if (is_gpu()) {
      first_worker();  // For the sake of `free_memory`.
    }
  }

  const DeviceInfo& info() const override { return info_; }
  int threads() const override {
    const int usual = options_.threads > 0 ? options_.threads : info_.default_threads;
    const int now = threads_ > 0 ? threads_ : usual;
    return is_gpu() ? 0 : now;
  }
  void use_threads(int count) override { threads_ = count; }
  std::optional<double> pace_probe_us() override { return std::nullopt; }  // Rounds are delegated.
  double evict_caches() override { return first_worker()->call({{"call", "evict"}}); }

  /// What was free before the first case.
  std::int64_t free_memory() const override { return free_memory_; }

  void mark(const std::string& name, const std::function<void()>& work) override {
    const std::unique_ptr<std::string, void (*)(std::string*)> unmark(
        &(range_ = name), [](std::string* range) { range->clear(); });
    work();
  }

  Tensor draw(const Distribution& distribution, std::uint64_t seed,
              const TensorSpec& spec) override {
    if (!is_gpu()) {
      Tensor tensor = populated_tensor(spec, stop_);
      tensor.set_step(cpu::fill(distribution, seed, spec.dtype, tensor.data(), spec.size()));
      return tensor;
    }
    const std::shared_ptr<Worker> worker = first_worker();
    return receive_tensor(
        worker,
        worker->call(
            {{"call", "draw"}, {"distribution", distribution}, {"seed", seed}, {"spec", spec}}));
  }

  void warm_up(double seconds) override {
    call_if_possible({{"call", "warm_up"}, {"seconds", seconds}});
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override {
    const Message ceilings =
        call_if_possible({{"call", "ceilings"}, {"dtypes", dtypes}, {"room", room}});
    return ceilings.is_null() ? Ceilings() : ceilings.get<Ceilings>();
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    try {
      return worker_for(info_.implementation(impl))
          ->call(request_about("algorithms", {problem, std::string(impl)}));
    } catch (const WorkerDied&) {
      return {};  // Planning it will give the cause.
    }
  }

  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return plan_algorithm(problem, impl, "");
  }

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    const ImplementationInfo& chosen = info_.implementation(impl);
    chosen.require(problem);
    const std::shared_ptr<Worker> worker = worker_for(chosen);
    const Patience patience = patience_for(problem, options_, profiled_);
    Message request = request_about("plan", {problem, chosen.name});
    request["algorithm"] = algorithm;
    return std::make_unique<WorkerKernel>(worker, worker->call(request, patience.launch_s),
                                          threads_, patience, range_);
  }

 private:
  bool is_gpu() const { return info_.memory_bytes > 0; }

  Message request_about(const char* call, const Case& one) const {
    return {{"call", call}, {"key", one.key()}, {"threads", threads_}};
  }

  /// It serves the requests that are about the device as a whole.
  std::shared_ptr<Worker> first_worker() { return worker_for(info_.implementations.at(0)); }

  std::shared_ptr<Worker> worker_for(const ImplementationInfo& impl) {
    std::shared_ptr<Worker>& worker = workers_[impl.backend];
    for (int attempt = 1; !worker || !worker->is_alive(); ++attempt) {
      try {
        worker = start_worker_for(impl.backend);
      } catch (const Stopped&) {
        throw;
      } catch (const std::exception& error) {
        if (attempt == 2) {
          throw DeviceLost(info_.id + " cannot be opened: " + error.what());
        }
      }
    }
    return worker;
  }

  std::shared_ptr<Worker> start_worker_for(const std::string& backend) {
    auto worker = std::make_shared<Worker>(options_, backend, stop_, profiled_);
    free_memory_ = worker->call({{"call", "open"},
                                 {"backend", backend},
                                 {"device", info_},
                                 {"options", options_},
                                 {"profiled", profiled_}});
    return worker;
  }

  /// For what a run can do without. Null if it fails, or on a stop.
  Message call_if_possible(const Message& request) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        return first_worker()->call(request);
      } catch (const WorkerDied&) {
        continue;
      } catch (const std::exception&) {
        break;
      }
    }
    return {};
  }

  DeviceInfo info_;
  DeviceOptions options_;
  std::stop_token stop_;
  OmpThreads own_threads_;  ///< For filling and checking.
  bool profiled_;
  int threads_ = 0;
  std::int64_t free_memory_ = 0;
  std::string range_;
  std::map<std::string, std::shared_ptr<Worker>> workers_;  ///< By back end.
};

}  // namespace

std::unique_ptr<Device> open_in_workers(const DeviceInfo& info, const DeviceOptions& options,
                                        const std::stop_token& stop, bool profiled) {
  return std::make_unique<WorkerDevice>(info, options, stop, profiled);
}

}  // namespace opscope
