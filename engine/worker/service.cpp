#include "engine/worker/service.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <fstream>
#include <iostream>

#include "engine/backends/plugins/plug_in_device.h"
#include "engine/backends/registry.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/codec/noted_operator.h"
#include "engine/measure/sampler.h"
#include "engine/model/device_data.h"
#include "engine/ops/table.h"
#include "engine/ops/tensor_queries.h"
#include "engine/protocol/worker_calls.h"

namespace opscope {
namespace {

using namespace worker_calls;

/// A round of the default length is over before the first sign of life is due.
constexpr double sign_of_life_interval_s = 0.25;

/// It may not allocate.
void send_bad_address(int number, siginfo_t* fault, void* /*context*/) {
  constexpr std::string_view opening = R"({"bad_address":)";
  std::array<char, 64> line{};
  char* end = std::ranges::copy(opening, line.data()).out;
  end = std::to_chars(end, &line.back() - 1, reinterpret_cast<std::intptr_t>(fault->si_addr)).ptr;
  end = std::ranges::copy(std::string_view("}\n"), end).out;
  [[maybe_unused]] const ssize_t sent = write(worker_socket, line.data(), end - line.data());
  std::raise(number);
}

/// A plug-in that touches a guard page crashes. Its last message then has the address.
void report_bad_addresses() {
  struct sigaction action{};
  action.sa_sigaction = send_bad_address;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

/// One back end's device, and the kernels and device tensors that the supervisor has on it.
class WorkerService {
 public:
  WorkerService(Channel& channel, const PythonBridge& python)
      : channel_(channel), python_(python) {}

  /// Returns false if the device is broken for good.
  bool answer(const Message& request) {
    replied_ = {};
    Message reply = reply_from([&] { return result_of(request); });
    if (const std::string fault = device_ && reply.contains("error") ? device_->fault() : "";
        !fault.empty()) {
      reply = {{"fault", fault}};
    } else if (is_cpu_library_ && request.contains("kernel") &&
               reply.value("kind", "") == "other") {
      // A kernel that overwrites this process's memory leads to an error as easily as to a crash.
      reply = {{"fault", reply.at("error")}};
    }
    send_message(channel_, reply);
    return !reply.contains("fault");
  }

 private:
  Message result_of(const Message& request) {
    if (device_) {
      device_->use_threads(request.value("threads", 0));
    }
    if (request.contains("kernel")) {
      Kernel& kernel = *kernels_.at(request.at("kernel"));
      Message value =
          OfAKernel::dispatch(request, [&](const auto& call) { return on(kernel, call); });
      return {{"value", std::move(value)}, {"state", state_of(request.at("kernel"))}};
    }
    if (request.contains("tensor")) {
      const Tensor& tensor = tensors_.at(request.at("tensor"));
      return OfATensor::dispatch(request, [&](const auto& call) { return on(tensor, call); });
    }
    return OfTheDevice::dispatch(request, [&](const auto& call) { return on(call); });
  }

  std::vector<BackendName> on(const ListBackends& /*call*/) const {
    std::vector<BackendName> names(backends_.size());
    std::ranges::transform(backends_, names.begin(), [](const Backend& one) {
      return BackendName{one.name, one.is_for_cpu};
    });
    return names;
  }
  std::vector<DeviceInfo> on(const ListDevices& call) const {
    return backend_named(call.backend).list(call.options);
  }
  std::int64_t on(const Open& call) {
    device_ = backend_named(call.backend).open(call.device, call.options);
    is_cpu_library_ = backend_named(call.backend).is_for_cpu;
    if (call.profiled) {
      device_->expect_profiler();
    }
    return device_->free_memory();
  }
  Offer on(const AskOffer& call) { return load_code(call.code)->offer(); }
  void on(const OpenPlugIn& call) {
    std::unique_ptr<KernelCode> code = load_code(call.code);
    device_ =
        open_plug_in(std::move(code),
                     call.device.id == "cpu" ? make_host_arena()
                                             : backend_named(call.backend).open_arena(call.device),
                     call.device, call.threads);
    if (call.profiled) {
      device_->expect_profiler();
    }
  }
  void on(const Release& call) {
    kernels_.erase(call.number);
    tensors_.erase(call.number);
    malloc_trim(0);  // The memory may be needed by another process next.
  }
  void on(const WarmUp& call) { device_->warm_up(call.seconds); }
  double on(const Evict& /*call*/) { return device_->evict_caches(); }
  std::optional<EnergyReading> on(const ReadEnergy& /*call*/) { return device_->energy(); }
  Ceilings on(const MeasureCeilings& call) {
    return device_->measure_ceilings(call.dtypes, call.room);
  }
  TensorHandle on(const Draw& call) {
    return hand_over(device_->draw(call.distribution, call.seed, call.spec));
  }
  std::vector<std::string> on(const ListAlgorithms& call) {
    const Case one = parse_key(call.key);
    return device_->algorithms(one.problem, one.impl);
  }
  KernelState on(const Plan& call) {
    const Case one =
        call.notes.is_null() ? parse_key(call.key) : case_from_notes(call.key, call.notes);
    kernels_.emplace(++last_number_,
                     call.algorithm.empty()
                         ? device_->plan(one.problem, one.impl)
                         : device_->plan_algorithm(one.problem, one.impl, call.algorithm));
    return state_of(last_number_);
  }

  void on(Kernel& kernel, const Load& call) {
    Tensors inputs;
    for (const TensorHandle& input : call.inputs) {
      inputs.push_back(input.is_held ? tensors_.at(input.number).on_same_device()
                                     : attach_tensor(input));
    }
    kernel.load(inputs);
  }
  static bool on(Kernel& kernel, const AddReserves& /*call*/) { return kernel.add_reserves(); }
  static void on(Kernel& kernel, const Select& call) { kernel.select(call.candidate); }
  static void on(Kernel& kernel, const Poison& call) {
    kernel.poison_output(call.output, call.byte);
  }
  static void on(Kernel& kernel, const Restore& /*call*/) { kernel.restore(); }
  static void on(Kernel& kernel, const Watch& call) { kernel.watch(call.seed); }
  static std::string on(Kernel& kernel, const AskSuspicion& /*call*/) { return kernel.suspicion(); }
  TensorHandle on(Kernel& kernel, const Read& call) {
    return hand_over(kernel.read_output(call.output));
  }
  double on(Kernel& kernel, const Launch& call) {
    double us = 0;
    const auto launch = [&] { us = kernel.time_launches(call.count); };
    call.range.empty() ? launch() : device_->mark(call.range, launch);
    return us;
  }
  std::optional<WitnessHandles> on(Kernel& kernel, const NextWitness& call) {
    std::optional<Witness> witness = kernel.next_witness(call.is_over);
    const auto share = [&](Tensors& tensors) {
      std::vector<TensorHandle> handles(tensors.size());
      std::ranges::transform(tensors, handles.begin(),
                             [&](Tensor& one) { return replied_.share(std::move(one)); });
      return handles;
    };
    return witness ? std::optional(WitnessHandles{witness->kind, witness->number,
                                                  share(witness->inputs), share(witness->outputs)})
                   : std::nullopt;
  }
  Round on(Kernel& kernel, const TakeRound& call) {
    Stopwatch silence;
    const auto show_life = [&] {
      if (silence.seconds() > sign_of_life_interval_s) {
        send_message(channel_, Message::object());
        silence = {};
      }
    };
    return sample_round(*device_, kernel, call.plan, {}, show_life);
  }

  TensorHandle on(const Tensor& tensor, const Download& /*call*/) { return replied_.share(tensor); }
  TensorHandle on(const Tensor& tensor, const DownloadRuns& call) {
    return replied_.share(runs_at(tensor, read_array<std::int64_t>(call.starts), call.length));
  }
  static Matches on(const Tensor& tensor, const Find& call) {
    return tensor.device_data()->find(call.pattern);
  }
  Matches on(const Tensor& tensor, const FindDifferences& call) const {
    return tensor.device_data()->find_differences(data_of(call.other));
  }
  static double on(const Tensor& tensor, const FindLargest& /*call*/) {
    return tensor.device_data()->largest_magnitude();
  }
  TensorHandle on(const Tensor& tensor, const SumProducts& call) {
    return replied_.share_array<reference::Tally>(tensor.device_data()->sum_products(
        call.shape, call.pass, data_of(call.second), read_array<std::int64_t>(call.indices)));
  }
  std::vector<TensorHandle> on(const Tensor& tensor, const Project& call) {
    const auto [got, want] =
        tensor.device_data()->project(call.plan, data_of(call.second), data_of(call.result));
    return {replied_.share_array<reference::Tally>(got),
            replied_.share_array<reference::Tally>(want)};
  }

  const Backend& backend_named(const std::string& name) const {
    return find_named(backends_, name, "back end", &Backend::name);
  }

  const DeviceData& data_of(int tensor) const { return *tensors_.at(tensor).device_data(); }

  std::unique_ptr<KernelCode> load_code(const CodeToLoad& code) const {
    report_bad_addresses();
    return code.plug_in.language() == Language::python ? load_python_code(python_, code)
                                                       : load_native_code(code);
  }

  KernelState state_of(int number) const {
    const Kernel& kernel = *kernels_.at(number);
    return {number,
            kernel.footprint(),
            kernel.candidates(),
            kernel.algorithm(),
            kernel.tensor_places(),
            std::chrono::duration<double, std::micro>(
                std::chrono::steady_clock::now().time_since_epoch())
                .count()};
  }

  /// A tensor on a GPU stays here, under a number.
  TensorHandle hand_over(Tensor tensor) {
    if (!tensor.device_data()) {
      return replied_.share(std::move(tensor));
    }
    const Tensor& held = tensors_.emplace(++last_number_, std::move(tensor)).first->second;
    return {held.spec(), held.step(), last_number_, true};
  }

  Channel& channel_;
  PythonBridge python_;
  std::vector<Backend> backends_ = all_backends();
  std::unique_ptr<Device> device_;
  bool is_cpu_library_ = false;
  std::map<int, std::unique_ptr<Kernel>> kernels_;
  std::map<int, Tensor> tensors_;
  int last_number_ = 0;
  SharedTensors replied_;  ///< Those of the last reply.
};

}  // namespace

int run_worker(std::span<char* const> arguments, const PythonBridge& python) {
  // This signal also ends a process that is stopped. If the parent is gone already, it never comes.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (arguments.size() != 1 || std::to_string(getppid()) != arguments[0] ||
      fcntl(worker_socket, F_SETFD, FD_CLOEXEC) != 0) {
    std::cerr << (python.ask ? "A script that --python names must start Python with `exec`.\n"
                             : "This is a part of opscope, which starts it by itself.\n");
    return 2;
  }
  // When memory runs out, the system is to end this process and not the window.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  setvbuf(stdout, nullptr, _IOLBF, 0);  // What a library prints must not be lost in a crash.

  Channel channel(worker_socket, worker_socket);
  WorkerService service(channel, python);
  try {
    while (service.answer(parse_message(*channel.read_line()))) {
    }
  } catch (const ChannelClosed&) {
    return 0;
  }
  std::_Exit(1);  // Nothing on a broken device can be released.
}

}  // namespace opscope
