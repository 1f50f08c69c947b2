// Back ends with planted faults, for a worker that the tests start in place of the real one.
//
// `faulty` computes sub_scale_sum, and the number of columns picks what goes wrong. An emulated GPU
// is `cuda:0`, and FAULTY_TENSOR_CORES=wrong or =trap breaks its tensor cores.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/cuda/gpu/gpu_arena.h"
#include "engine/backends/simd/host_kernel.h"
#include "kernels/cpu/elementwise.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/support/planted_faults.h"
#include "tests/support/scripted_times.h"

namespace opscope {
namespace {

using test::Fault;

[[noreturn]] void hang() {
  std::ofstream("hanging") << getpid();
  for (;;) {
    pause();
  }
}

/// True the first time only, whichever worker asks.
bool first_time(const char* name) {
  return !std::filesystem::exists(name) && std::ofstream(name).good();
}

void strike(Fault fault, std::int64_t launch, const HostMemory& memory,
            const std::string& algorithm) {
  const bool is_first_choice = algorithm == "first";
  if (fault == Fault::segfault || (fault == Fault::segfault_later && launch > 1) ||
      (fault == Fault::first_algorithm_crashes && is_first_choice) ||
      (fault == Fault::crashes_once && launch > 1 && first_time("crashed"))) {
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  } else if (fault == Fault::first_algorithm_errs && is_first_choice) {
    throw std::runtime_error("its memory is damaged");
  } else if (fault == Fault::abort) {
    std::abort();
  } else if (fault == Fault::exit) {
    std::_Exit(0);
  } else if (fault == Fault::out_of_memory_kill) {
    std::raise(SIGKILL);
  } else if (fault == Fault::hang || (fault == Fault::hang_later && launch > 1)) {
    hang();
  } else if (fault == Fault::prints && launch == 1) {
    std::puts("chatter");
  } else if ((fault == Fault::first_algorithm_is_wrong && is_first_choice) ||
             (fault == Fault::wrong_later && launch > 1)) {
    static_cast<float*>(memory.outputs[0])[0] = 99;
  }
}

std::unique_ptr<Kernel> plan_faulty(const Problem& problem, const DeviceOptions& options) {
  const std::int64_t count = problem.shape.at("cols");
  const auto fault = static_cast<Fault>(count);
  if (fault == Fault::crash_in_planning) {
    std::abort();
  }
  const std::string algorithm = options.algorithm.empty() ? "first" : options.algorithm;
  const auto launch = [=, launches = std::make_shared<std::int64_t>()](const HostMemory& memory) {
    cpu::sub_scale_sum(memory.inputs[0].as<float>().data(), static_cast<float*>(memory.outputs[0]),
                       static_cast<float*>(memory.workspace), count);
    strike(fault, ++*launches, memory, algorithm);
  };
  return make_host_kernel(problem,
                          {.algorithm = algorithm,
                           .launch = launch,
                           .workspace_bytes = problem.first_output().bytes(),
                           .updated_input = 1},
                          options);
}

CpuLibrary load_faulty(const DeviceOptions& /*options*/) {
  if (std::filesystem::exists("crashed") && std::getenv("FAULTY_STAYS_BROKEN") != nullptr) {
    throw std::runtime_error("it needs a reset");
  }
  const char* const greeting = std::getenv("OMP_GREETING");
  const auto algorithms = [](const Problem& problem, const DeviceOptions& /*options*/) {
    const auto fault = static_cast<Fault>(problem.shape.at("cols"));
    return fault >= Fault::first_algorithm_crashes && fault <= Fault::first_algorithm_is_wrong
               ? std::vector<std::string>{"first", "second"}
               : std::vector<std::string>{"first"};
  };
  return {{{{.name = "faulty",
             .coverage = covering({"sub_scale_sum"}, {}),
             .version = greeting ? greeting : ""},
            plan_faulty,
            algorithms}}};
}

/// Its context breaks for good when a tensor of the sticky fault's size is allocated.
class FragileGpu final : public test::EmulatedGpu {
 public:
  GpuMemory allocate(std::int64_t bytes) override {
    if (bytes == size_of(Dtype::f32) * static_cast<int>(Fault::sticky_gpu_error)) {
      sticky_error = "the GPU has failed: an illegal memory access was encountered";
    }
    return EmulatedGpu::allocate(bytes);
  }
};

std::unique_ptr<Device> open_fragile_gpu(const DeviceInfo& /*info*/, const DeviceOptions& options) {
  const auto gpu = std::make_shared<FragileGpu>();
  const char* const tensor_cores = std::getenv("FAULTY_TENSOR_CORES");
  gpu->spoils_products = tensor_cores != nullptr && std::string_view(tensor_cores) == "wrong";
  gpu->traps_on_products = tensor_cores != nullptr && std::string_view(tensor_cores) == "trap";
  return std::make_unique<GpuDevice>(test::emulated_device(gpu, options));
}

/// For plug-ins. Its stream is a number, in which a kernel says how many µs of work it has left on
/// another one.
class GpuWithStreams final : public test::EmulatedGpu {
 public:
  cuda::Queue queue() const override {
    return {reinterpret_cast<CUstream_st*>(other_work_us_.get())};
  }
  void wait_for_device() override {
    if (const int us = std::exchange(*other_work_us_, 0); us > 0) {
      usleep(us);
    }
  }

 private:
  std::unique_ptr<int> other_work_us_ = std::make_unique<int>();
};

}  // namespace

std::vector<Backend> added_backends() {
  std::vector<Backend> backends = test::scripted_backends();
  backends.insert(backends.end(),
                  {test::on_script(cpu_backend("faulty", load_faulty), test::Launches::real),
                   {"emulation", false,
                    [](const DeviceOptions& options) {
                      DeviceInfo info = open_fragile_gpu({}, options)->info();
                      info.memory_bytes = 23 * gibibyte;
                      return std::vector{info};
                    },
                    open_fragile_gpu,
                    [](const DeviceInfo& /*info*/) {
                      return make_gpu_arena(std::make_shared<GpuWithStreams>(), 0);
                    }}});
  return backends;
}

}  // namespace opscope
