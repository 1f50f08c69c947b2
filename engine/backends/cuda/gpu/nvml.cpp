#include "engine/backends/cuda/gpu/nvml.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

// Not every toolkit has nvml.h, so the few names and numbers used here are spelled out.
namespace opscope {
namespace {

constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
constexpr int die_sensor = 0;
constexpr int success = 0;
constexpr int not_found = 6;
constexpr int no_such_function = 13;
constexpr unsigned most_processes = 1024;

struct ProcessInfo {
  unsigned pid;
  unsigned long long used_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct UtilizationSample {
  unsigned pid;
  unsigned long long time_us;
  unsigned sm_percent;
  std::array<unsigned, 3> other_percents;
};

template <class Clock>
double seconds_on() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

/// The other bits, idleness and the user's own clock settings among them, are not throttling.
constexpr std::array<std::pair<std::uint64_t, const char*>, 5> throttle_reasons{{
    {0x4, "power cap"},
    {0x8, "hardware slowdown"},
    {0x20, "temperature"},
    {0x40, "critical temperature"},
    {0x80, "power brake"},
}};

}  // namespace

template <class... Arguments>
int Nvml::status_of(const char* name, Arguments... arguments) const {
  void* const function = library_ ? dlsym(library_.get(), name) : nullptr;
  return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                  : no_such_function;
}

template <class... Arguments>
bool Nvml::call(const char* name, Arguments... arguments) const {
  return status_of(name, arguments...) == success;
}

Nvml::Nvml(const std::string& pci_bus_id, const char* library)
    : library_(dlopen(library, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE), dlclose),
      started_(call("nvmlInit_v2")) {
  // By its bus id, since NVML and CUDA number GPUs differently.
  if (!started_ || !call("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &device_)) {
    device_ = nullptr;
  }
}

Nvml::~Nvml() {
  if (started_) {
    call("nvmlShutdown");
  }
}

std::optional<Clocks> Nvml::clocks() const {
  if (!device_) {
    return std::nullopt;
  }
  const auto read = [&](const char* name, auto... which) {
    unsigned value = 0;
    return call(name, device_, which..., &value) ? static_cast<int>(value) : 0;
  };
  Clocks clocks{.sm_mhz = read("nvmlDeviceGetClockInfo", sm_clock),
                .max_sm_mhz = read("nvmlDeviceGetMaxClockInfo", sm_clock),
                .memory_mhz = read("nvmlDeviceGetClockInfo", memory_clock),
                .power_w = read("nvmlDeviceGetPowerUsage") / 1e3,
                .temperature_c = read("nvmlDeviceGetTemperature", die_sensor)};
  unsigned long long reasons = 0;
  const bool known = call("nvmlDeviceGetCurrentClocksEventReasons", device_, &reasons) ||
                     call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons);
  for (const auto& [bit, word] : throttle_reasons) {
    if (known && (reasons & bit) != 0) {
      clocks.throttles.emplace_back(word);
    }
  }
  return clocks;
}

bool Nvml::is_partitioned() const {
  unsigned current = 0;
  unsigned pending = 0;
  return device_ != nullptr && call("nvmlDeviceGetMigMode", device_, &current, &pending) &&
         current != 0;
}

std::optional<EnergyReading> Nvml::energy() const {
  unsigned long long millijoules = 0;
  if (!device_ || is_partitioned() ||
      !call("nvmlDeviceGetTotalEnergyConsumption", device_, &millijoules)) {
    return std::nullopt;
  }
  return EnergyReading{static_cast<double>(millijoules) / 1e3,
                       seconds_on<std::chrono::steady_clock>()};
}

std::vector<GpuProcess> Nvml::processes(double seconds) const {
  std::vector<ProcessInfo> computing(most_processes);
  unsigned count = most_processes;
  if (!device_ || is_partitioned() ||
      !call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, computing.data())) {
    return {};
  }
  std::vector<GpuProcess> found;
  found.reserve(count);
  for (unsigned i = 0; i < count; ++i) {
    found.push_back({static_cast<int>(computing[i].pid), true});
  }
  std::vector<UtilizationSample> samples(most_processes);
  count = most_processes;
  const auto since_us =
      static_cast<unsigned long long>(1e6 * (seconds_on<std::chrono::system_clock>() - seconds));
  const int status =
      status_of("nvmlDeviceGetProcessUtilization", device_, samples.data(), &count, since_us);
  if (status != success) {
    return status == not_found ? found : std::vector<GpuProcess>();  // The first: all were idle.
  }
  for (unsigned i = 0; i < count; ++i) {
    const int id = static_cast<int>(samples[i].pid);
    const auto known = std::ranges::find(found, id, &GpuProcess::id);
    GpuProcess& process = known == found.end() ? found.emplace_back(GpuProcess{id}) : *known;
    process.share = std::max(process.share, samples[i].sm_percent / 100.0);
  }
  return found;
}

std::string Nvml::driver_version() const {
  std::array<char, 80> text{};
  const bool known = started_ && call("nvmlSystemGetDriverVersion", text.data(),
                                      static_cast<unsigned>(text.size()));
  return known ? text.data() : "";
}

}  // namespace opscope
