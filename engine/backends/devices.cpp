#include "engine/backends/devices.h"

#include <fmt/format.h>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/nvidia/advice.h"
#include "engine/base/names.h"

namespace opscope {
namespace {

/// Throws std::runtime_error if the module does not load, or finds no GPU.
std::vector<DeviceInfo> gpus_of(const nvidia::Installation& found) {
  std::vector<DeviceInfo> gpus = nvidia::load_module(found.module).list();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    DeviceInfo& gpu = gpus[index];
    gpu.record.merge(nvidia::record_of(found.libraries));
    if (const std::optional<Lack> lack = nvidia::lack_of(found.driver.cards.at(index))) {
      gpu.unavailable = lack->what;
      gpu.lacks.push_back(*lack);
    }
  }
  return gpus;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  const nvidia::Installation& found = nvidia::installation();
  nvidia::Advice advice = nvidia::advise(found);
  std::vector<DeviceInfo> gpus;
  try {
    if (advice.obstacles.empty()) {
      gpus = gpus_of(found);
    }
  } catch (const std::runtime_error& reason) {
    advice.obstacles.push_back({reason.what()});
  }
  if (gpus.empty()) {
    gpus.push_back({.id = "cuda",
                    .name = "NVIDIA GPU",
                    .unavailable = join(names_of(advice.obstacles, &Lack::what), "; "),
                    .record = nvidia::record_of(found.libraries),
                    .lacks = advice.obstacles});
  }
  std::vector<DeviceInfo> devices{cpu_device_info()};
  for (DeviceInfo& gpu : gpus) {
    std::ranges::copy(advice.drawbacks, std::back_inserter(gpu.lacks));
    gpu.has_driver = found.driver.cuda_version > 0;
    gpu.has_card = found.has_card;
    devices.push_back(std::move(gpu));
  }
  return devices;
}

const DeviceInfo& default_device(const std::vector<DeviceInfo>& devices) {
  const auto gpu = std::find_if(devices.begin() + 1, devices.end(),
                                [](const DeviceInfo& device) { return device.usable(); });
  return gpu == devices.end() ? devices.front() : *gpu;
}

DeviceInfo find_device(std::string_view id) {
  const std::string wanted = to_lower(id);
  if (wanted == "cpu") {
    return cpu_device_info();  // Without waking a GPU.
  }
  const std::vector<DeviceInfo> devices = list_devices();
  const DeviceInfo& usual = default_device(devices);
  if (wanted.empty() || (wanted == "cuda" && usual.id != "cpu")) {
    return usual;
  }
  const bool means_first_gpu =
      wanted == "cuda" || (wanted.starts_with("cuda:") && devices[1].id == "cuda");
  const DeviceInfo& device =
      means_first_gpu ? devices[1] : find_named(devices, id, "device", &DeviceInfo::id);
  if (!device.usable()) {
    throw InputError(fmt::format("device {} is unavailable: {}. `opscope devices` says what to do",
                                 wanted, device.unavailable));
  }
  return device;
}

std::unique_ptr<Device> open_device(const DeviceInfo& info, const DeviceOptions& options) {
  if (info.id == "cpu") {
    return open_cpu_device(options);
  }
  DeviceOptions within_quota = options;
  within_quota.threads = options.threads > 0 ? options.threads : default_threads();
  return nvidia::load_module(nvidia::installation().module).open(info, within_quota);
}

}  // namespace opscope
