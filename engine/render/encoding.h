#pragma once

#include <cstdint>

namespace opscope {

enum class Encoding : std::uint8_t { json, csv };

}  // namespace opscope
