#pragma once

#include <cstdint>

namespace opscope::cpu {

/// How the integer kernels add a few products to each 32-bit sum.
enum class DotStep : std::uint8_t {
  plain,  ///< With a multiplying instruction and then an addition.
  vnni,   ///< With one VNNI instruction. SSE4 has none, and takes a slow twin that serves tests.
};

/// `vnni` if the CPU has it for the instruction set in use.
DotStep best_dot_step();

}  // namespace opscope::cpu
