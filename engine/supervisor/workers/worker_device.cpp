#include "engine/supervisor/workers/worker_device.h"

#include <sys/mman.h>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/base/names.h"
#include "engine/base/omp_threads.h"
#include "engine/base/units.h"
#include "engine/codec/noted_operator.h"
#include "engine/model/operator.h"
#include "engine/model/set_up/workspace.h"
#include "engine/supervisor/workers/plug_in_offers.h"
#include "engine/supervisor/workers/worker_kernel.h"
#include "engine/supervisor/workers/worker_tensor.h"
#include "kernels/cpu/fill.h"

namespace opscope {
namespace {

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

class WorkerDevice final : public Device {
 public:
  WorkerDevice(DeviceInfo info, DeviceOptions options, std::stop_token stop, bool profiled)
      : info_(std::move(info)),
        options_(std::move(options)),
        stop_(std::move(stop)),
        checking_threads_(options_.threads > 0 ? std::min(options_.threads, omp_get_num_procs())
                                               : default_threads()),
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
  double evict_caches() override { return first_worker()->ask(worker_calls::Evict()); }

  std::optional<EnergyReading> energy() override {
    return is_gpu() ? first_worker()->ask(worker_calls::ReadEnergy()) : std::nullopt;
  }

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
    return receive_tensor(worker, worker->ask(worker_calls::Draw{distribution, seed, spec}));
  }

  void warm_up(double seconds) override { ask_if_possible(worker_calls::WarmUp{seconds}); }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes, const Footprint& room) override {
    return ask_if_possible(worker_calls::MeasureCeilings{dtypes, room});
  }

  std::vector<std::string> algorithms(const Problem& problem, std::string_view impl) override {
    if (const ImplementationInfo& chosen = info_.implementation(impl); chosen.is_plug_in) {
      return chosen.combinations(problem);
    }
    if (problem.op->is_defined()) {
      return {};
    }
    try {
      return worker_for(info_.implementation(impl))
          ->ask(worker_calls::ListAlgorithms{Case{problem, std::string(impl)}.key()},
                Worker::usual_patience_s, {{"threads", threads_}});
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
    const Patience patience = patience_for(problem, options_, profiled_, chosen.is_plug_in);
    const worker_calls::Plan call{Case{problem, chosen.name}.key(), algorithm,
                                  problem.op->is_defined() ? operator_notes(problem) : Message()};
    return make_worker_kernel(worker, worker->ask(call, patience.launch_s, {{"threads", threads_}}),
                              threads_, patience, range_);
  }

 private:
  bool is_gpu() const { return info_.memory_bytes > 0; }

  /// It serves the requests that are about the device as a whole.
  std::shared_ptr<Worker> first_worker() { return worker_for(info_.implementations.at(0)); }

  std::shared_ptr<Worker> worker_for(const ImplementationInfo& impl) {
    std::shared_ptr<Worker>& worker = workers_[{impl.backend, impl.is_plug_in ? threads() : 0}];
    for (int attempt = 1; !worker || !worker->is_alive(); ++attempt) {
      try {
        worker = impl.is_plug_in ? start_plug_in(impl) : start_worker_for(impl.backend);
      } catch (const Stopped&) {
        throw;
      } catch (const std::exception& error) {
        if (attempt == 2 && impl.is_plug_in) {
          throw std::runtime_error(impl.name + " did not load: " + error.what());
        }
        if (attempt == 2) {
          throw DeviceLost(info_.id + " cannot be opened: " + error.what());
        }
      }
    }
    return worker;
  }

  std::shared_ptr<Worker> start_worker_for(const std::string& backend) {
    auto worker = std::make_shared<Worker>(options_, backend, stop_, profiled_);
    free_memory_ = worker->ask(worker_calls::Open{backend, info_, options_, profiled_});
    return worker;
  }

  /// Libraries read their number of threads when they are loaded.
  std::shared_ptr<Worker> start_plug_in(const ImplementationInfo& impl) {
    DeviceOptions options = options_;
    for (const char* name :
         {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"}) {
      options.environment.try_emplace(name, std::to_string(is_gpu() ? 1 : threads()));
    }
    auto worker = std::make_shared<Worker>(options, impl.backend, stop_, profiled_);
    const PlugIn& plug_in = find_named(options.plug_ins.files, impl.name, "kernel", &PlugIn::name);
    worker->ask(
        worker_calls::OpenPlugIn{code_to_load(plug_in, options.plug_ins, impl),
                                 info_.implementations.at(0).backend, info_, threads(), profiled_},
        std::max(options.timeout_s, Worker::plug_in_patience_s));
    return worker;
  }

  /// For what a run can do without. Empty if it fails, or on a stop.
  template <class Call>
  typename Call::Reply ask_if_possible(const Call& call) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        return first_worker()->ask(call);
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
  OmpThreads checking_threads_;  ///< For filling and checking.
  bool profiled_;
  int threads_ = 0;
  std::int64_t free_memory_ = 0;
  std::string range_;
  /// By back end, and for a plug-in by its threads.
  std::map<std::pair<std::string, int>, std::shared_ptr<Worker>> workers_;
};

}  // namespace

std::unique_ptr<Device> open_in_workers(const DeviceInfo& info, const DeviceOptions& options,
                                        const std::stop_token& stop, bool profiled) {
  return std::make_unique<WorkerDevice>(info, with_workspace_limit(options, info), stop, profiled);
}

}  // namespace opscope
