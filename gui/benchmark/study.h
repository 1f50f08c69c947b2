#pragma once

#include <cstdint>

namespace opscope::gui {

/// A run that answers a question about a layer.
enum class Study : std::uint8_t { neighbours, algorithms, configurations, fills };

}  // namespace opscope::gui
