#pragma once

#include <array>
#include <cstdint>

namespace opscope {

/// Okabe and Ito's colours, which stay apart under colour blindness.
inline constexpr std::array<std::uint32_t, 8> series_colours{
    0x56B4E9, 0xE69F00, 0x009E73, 0xCC79A7, 0x0072B2, 0xD55E00, 0xF0E442, 0x999999};

/// For the words of a failure. It can be read on white and on black.
inline constexpr std::uint32_t alarm_colour = 0xE0402F;

}  // namespace opscope
