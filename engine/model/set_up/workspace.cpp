#include "engine/model/set_up/workspace.h"

#include "engine/base/units.h"

namespace opscope {

std::int64_t default_workspace_limit(std::string_view device) {
  // Frameworks let cuDNN have gigabytes for its FFT engines. One that does not fit drops out.
  return device == "cpu" ? DeviceOptions().workspace_limit : 16 * gibibyte;
}

DeviceOptions with_workspace_limit(DeviceOptions options, std::string_view device) {
  if (options.workspace_limit == unset_workspace_limit) {
    options.workspace_limit = default_workspace_limit(device);
  }
  return options;
}

}  // namespace opscope
