#include "engine/backends/cuda/nvml.h"

#include <dlfcn.h>

#include <array>
#include <cstdint>

// Not every toolkit has nvml.h, so the few names and numbers used here are spelled out.
namespace opscope {
namespace {

constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
constexpr int die_sensor = 0;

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
bool Nvml::call(const char* name, Arguments... arguments) const {
  void* const function = library_ ? dlsym(library_.get(), name) : nullptr;
  return function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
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

std::string Nvml::driver_version() const {
  std::array<char, 80> text{};
  const bool known = started_ && call("nvmlSystemGetDriverVersion", text.data(),
                                      static_cast<unsigned>(text.size()));
  return known ? text.data() : "";
}

}  // namespace opscope
