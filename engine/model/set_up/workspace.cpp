#include "engine/model/set_up/workspace.h"

#include <algorithm>

#include "engine/base/units.h"

namespace opscope {

DeviceOptions with_workspace_limit(DeviceOptions options, const DeviceInfo& device) {
  if (options.workspace_limit == unset_workspace_limit) {
    // Frameworks let cuDNN have gigabytes for its FFT engines. With a quarter of the card each,
    // both sides of an A/B comparison can have the same engine.
    const std::int64_t quarter = device.memory_bytes / 4 / gibibyte * gibibyte;
    options.workspace_limit = std::clamp(quarter, DeviceOptions().workspace_limit, 16 * gibibyte);
  }
  return options;
}

}  // namespace opscope
