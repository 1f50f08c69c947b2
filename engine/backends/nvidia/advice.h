#pragma once

#include <optional>
#include <vector>

#include "engine/backends/device.h"
#include "engine/backends/nvidia/installation.h"

namespace opscope::nvidia {

struct Advice {
  std::vector<Lack> obstacles;  ///< With any of these, no GPU can be used.
  std::vector<Lack> drawbacks;  ///< A GPU works in spite of these.
};

/// Everything that an installation lacks.
Advice advise(const Installation& found);

/// Why one card cannot be used, if it is too old.
std::optional<Lack> lack_of(const Card& card);

}  // namespace opscope::nvidia
