#include "engine/supervisor/workers/worker_service.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "engine/backends/plugins/plug_in_device.h"
#include "engine/backends/registry.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/measure/sampler.h"
#include "engine/model/device_data.h"
#include "engine/model/tensor_queries.h"
#include "engine/ops/table.h"
#include "engine/supervisor/process/child.h"
#include "engine/supervisor/workers/bad_access.h"
#include "engine/supervisor/workers/worker_messages.h"

namespace opscope {
namespace {

/// A round of the default length is over before the first sign of life is due.
constexpr double sign_of_life_interval_s = 0.25;

/// One back end's device, and the kernels and device tensors that the supervisor has on it.
class WorkerService {
 public:
  WorkerService(Channel& channel, const PythonBridge& python)
      : channel_(channel), python_(python) {}

  /// Returns false if the device is broken for good.
  bool answer(const Message& request) {
    replied_ = {};
    Message reply = reply_from([&] {
      if (device_) {
        device_->use_threads(request.value("threads", 0));
      }
      const std::string call = request.at("call");
      if (request.contains("plug_in")) {
        return call_plug_in(call, request);
      }
      if (request.contains("kernel")) {
        return call_kernel(call, *kernels_.at(request.at("kernel")), request);
      }
      return request.contains("tensor")
                 ? call_tensor(call, tensors_.at(request.at("tensor")), request)
                 : call_device(call, request);
    });
    if (const std::string fault = device_ && reply.contains("error") ? device_->fault() : "";
        !fault.empty()) {
      reply = {{"fault", fault}};
    }
    send_message(channel_, reply);
    return !reply.contains("fault");
  }

 private:
  Backend backend_named(const Message& request) const {
    return find_named(backends_, request.at("backend").get<std::string>(), "back end",
                      &Backend::name);
  }

  Message call_plug_in(const std::string& call, const Message& request) {
    report_bad_addresses();
    const PlugIn plug_in = request.at("plug_in");
    std::unique_ptr<KernelCode> code = plug_in.language() == Language::python
                                           ? load_python_code(python_, plug_in)
                                           : load_native_code(request.at("built"), plug_in.path);
    if (call == "offer") {
      return code->offer();
    }
    const DeviceInfo info = request.at("device");
    device_ =
        open_plug_in(std::move(code),
                     info.id == "cpu" ? make_host_arena() : backend_named(request).open_arena(info),
                     info, request.at("threads"));
    return device_->free_memory();
  }

  Message call_device(const std::string& call, const Message& request) {
    if (call == "backends") {
      Message list = Message::array();
      for (const Backend& backend : backends_) {
        list.push_back({{"name", backend.name}, {"is_for_cpu", backend.is_for_cpu}});
      }
      return list;
    }
    if (call == "list") {
      return backend_named(request).list(request.at("options"));
    }
    if (call == "open") {
      device_ = backend_named(request).open(request.at("device"), request.at("options"));
      if (request.at("profiled")) {
        device_->expect_profiler();
      }
      return device_->free_memory();
    }
    if (call == "release") {
      kernels_.erase(request.at("number").get<int>());
      tensors_.erase(request.at("number").get<int>());
      malloc_trim(0);  // The memory may be needed by another process next.
      return {};
    }
    if (call == "warm_up") {
      device_->warm_up(request.at("seconds"));
      return {};
    }
    if (call == "evict") {
      return device_->evict_caches();
    }
    if (call == "energy") {
      return device_->energy();
    }
    if (call == "ceilings") {
      return device_->measure_ceilings(request.at("dtypes").get<std::vector<Dtype>>(),
                                       request.at("room"));
    }
    if (call == "draw") {
      return hand_over(
          device_->draw(request.at("distribution"), request.at("seed"), request.at("spec")));
    }
    const Case one = parse_key(request.at("key").get<std::string>());
    return call == "algorithms" ? Message(device_->algorithms(one.problem, one.impl))
                                : plan(one, request.at("algorithm"));
  }

  Message plan(const Case& one, const std::string& algorithm) {
    std::unique_ptr<Kernel> kernel =
        algorithm.empty() ? device_->plan(one.problem, one.impl)
                          : device_->plan_algorithm(one.problem, one.impl, algorithm);
    Message state = state_of(*kernel, ++last_number_);
    kernels_[last_number_] = std::move(kernel);
    return state;
  }

  /// Every reply brings these, so that the supervisor need not ask.
  static Message state_of(const Kernel& kernel, Message value) {
    return {{"value", std::move(value)},
            {"footprint", kernel.footprint()},
            {"candidates", kernel.candidates()},
            {"algorithm", kernel.algorithm()},
            {"places", kernel.tensor_places()},
            {"clock_us", std::chrono::duration<double, std::micro>(
                             std::chrono::steady_clock::now().time_since_epoch())
                             .count()}};
  }

  Message call_kernel(const std::string& call, Kernel& kernel, const Message& request) {
    Message value;
    if (call == "load") {
      Tensors inputs;
      for (const Message& input : request.at("inputs")) {
        inputs.push_back(input.contains("held") ? tensors_.at(input.at("held")).on_same_device()
                                                : attach_tensor(input, Tensor::Access::read));
      }
      kernel.load(inputs);
    } else if (call == "add_reserves") {
      value = kernel.add_reserves();
    } else if (call == "select") {
      kernel.select(request.at("candidate"));
    } else if (call == "poison") {
      kernel.poison_output(request.at("byte"));
    } else if (call == "restore") {
      kernel.restore();
    } else if (call == "launch") {
      const auto launch = [&] { value = kernel.time_launches(request.at("count")); };
      const std::string range = request.at("range");
      range.empty() ? launch() : device_->mark(range, launch);
    } else if (call == "read") {
      value = hand_over(kernel.read_output());
    } else if (call == "watch") {
      kernel.watch(request.at("seed"));
    } else if (call == "witness") {
      value = hand_over(kernel.next_witness(request.at("is_over")));
    } else if (call == "suspicion") {
      value = kernel.suspicion();
    } else {
      value = take_round(kernel, request.at("plan"));
    }
    return state_of(kernel, std::move(value));
  }

  Round take_round(Kernel& kernel, const RoundPlan& plan) {
    Stopwatch silence;
    const auto show_life = [&] {
      if (silence.seconds() > sign_of_life_interval_s) {
        send_message(channel_, Message::object());
        silence = {};
      }
    };
    return sample_round(*device_, kernel, plan, {}, show_life);
  }

  Message call_tensor(const std::string& call, const Tensor& tensor, const Message& request) {
    const DeviceData& data = *tensor.device_data();
    const auto other = [&](const char* name) -> const DeviceData& {
      return *tensors_.at(request.at(name)).device_data();
    };
    const auto indices = [&] { return read_array<std::int64_t>(request.at("indices")); };
    if (call == "download") {
      return replied_.share(tensor);
    }
    if (call == "runs") {
      return replied_.share(runs_at(tensor, indices(), request.at("length")));
    }
    if (call == "find") {
      return data.find(request.at("pattern"));
    }
    if (call == "differences") {
      return data.find_differences(other("other"));
    }
    if (call == "largest") {
      return data.largest_magnitude();
    }
    if (call == "sums") {
      return replied_.share_array<reference::Tally>(
          data.sum_products(request.at("shape"), request.at("pass"), other("second"), indices()));
    }
    const auto [got, want] = data.project(request.at("plan"), other("second"), other("output"));
    return {{"got", replied_.share_array<reference::Tally>(got)},
            {"want", replied_.share_array<reference::Tally>(want)}};
  }

  Message hand_over(std::optional<Witness> witness) {
    if (!witness) {
      return {};
    }
    Message described{{"kind", witness->kind},
                      {"number", witness->number},
                      {"output", replied_.share(std::move(witness->output))}};
    for (Tensor& input : witness->inputs) {
      described["inputs"].push_back(replied_.share(std::move(input)));
    }
    return described;
  }

  /// A tensor on a GPU stays here, under a number.
  Message hand_over(Tensor tensor) {
    if (!tensor.device_data()) {
      return replied_.share(std::move(tensor));
    }
    const Tensor& held = tensors_.emplace(++last_number_, std::move(tensor)).first->second;
    return {{"spec", held.spec()}, {"step", held.step()}, {"held", last_number_}};
  }

  Channel& channel_;
  PythonBridge python_;
  std::vector<Backend> backends_ = all_backends();
  std::unique_ptr<Device> device_;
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
      fcntl(Child::worker_socket, F_SETFD, FD_CLOEXEC) != 0) {
    std::cerr << (python.ask ? "A script that --python names must start Python with `exec`.\n"
                             : "This is a part of opscope, which starts it by itself.\n");
    return 2;
  }
  // When memory runs out, the system is to end this process and not the window.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  setvbuf(stdout, nullptr, _IOLBF, 0);  // What a library prints must not be lost in a crash.

  Channel channel(Child::worker_socket, Child::worker_socket);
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
