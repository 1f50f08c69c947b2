#include "engine/backends/nvidia/gpus.h"

#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/nvidia/advice.h"
#include "engine/base/names.h"
#include "engine/model/run.h"

namespace opscope {
namespace {

/// Throws std::runtime_error if the module does not load, or finds no GPU.
std::vector<DeviceInfo> gpus_of(const nvidia::Installation& found) {
  std::vector<DeviceInfo> gpus = nvidia::load_module(found.module).list();
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    DeviceInfo& gpu = gpus[index];
    gpu.record.merge(nvidia::record_of(found.libraries));
    add_drivers_facts(gpu, found.driver.cards.at(index));
  }
  return gpus;
}

}  // namespace

void add_drivers_facts(DeviceInfo& gpu, const nvidia::Card& card) {
  gpu.uuid = card.uuid;
  if (gpu.is_partition) {
    gpu.record["mig_instance"] = "MIG-" + card.uuid;
  }
  if (const std::optional<Lack> lack = nvidia::lack_of(card)) {
    gpu.unavailable = lack->what;
    gpu.lacks.push_back(*lack);
  }
}

std::vector<DeviceInfo> list_gpus() {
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
  for (DeviceInfo& gpu : gpus) {
    std::ranges::copy(advice.drawbacks, std::back_inserter(gpu.lacks));
    gpu.has_driver = found.driver.cuda_version > 0;
    gpu.has_card = found.has_card;
    for (ImplementationInfo& impl : gpu.implementations) {
      const auto library = gpu.record.find(impl.version);
      impl.version = library == gpu.record.end() ? opscope_version() : library->second;
    }
  }
  return gpus;
}

std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options) {
  DeviceOptions within_quota = options;
  within_quota.threads = options.threads > 0 ? options.threads : default_threads();
  return nvidia::load_module(nvidia::installation().module).open(info, within_quota);
}

std::unique_ptr<Arena> open_gpu_arena(const DeviceInfo& info) {
  return nvidia::load_module(nvidia::find_module(), false).open_arena(info);
}

}  // namespace opscope
