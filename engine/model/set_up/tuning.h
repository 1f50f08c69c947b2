#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

inline constexpr std::size_t most_combinations = 1024;

/// A keyword of a Python kernel, or a macro of a compiled one.
struct TunedParameter {
  std::string name;
  std::vector<std::int64_t> values;

  /// "BLOCK=16,32".
  std::string text() const;
  bool operator==(const TunedParameter&) const = default;
};

using Tuning = std::vector<TunedParameter>;

/// Such as "BLOCK=32,WARPS=4", the last parameter changing fastest. None without parameters.
std::vector<std::string> combinations_of(const Tuning& tuning);

/// Each parameter with its one value. Empty for a name that is no combination.
Tuning parameters_in(std::string_view combination);

}  // namespace opscope
