#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace opscope::cpu {

inline constexpr std::array<std::string_view, 3> instruction_sets{"sse4", "avx2", "avx512"};

/// The one that our kernels use now.
std::string_view instruction_set();

/// Holds our kernels to `instruction_sets[index]`, for the whole process. Returns false, and
/// changes nothing, if the CPU lacks it. Kernels that were planned before must not be used after.
bool limit_instruction_set(std::size_t index);

/// How the integer kernels add a few products to each 32-bit sum.
enum class DotStep : std::uint8_t {
  plain,  ///< With a multiplying instruction and then an addition.
  vnni,   ///< With one VNNI instruction. SSE4 has none, and takes a slow twin that serves tests.
};

/// `vnni` if the CPU has it for the instruction set in use.
DotStep best_dot_step();

}  // namespace opscope::cpu
