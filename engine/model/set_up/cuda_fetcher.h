#pragma once

#include <string_view>

namespace opscope {

/// The portable archive's script that fetches NVIDIA's libraries into the user's data folder.
inline constexpr std::string_view cuda_fetcher = "fetch-cuda";

}  // namespace opscope
