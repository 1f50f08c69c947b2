#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace opscope::nvidia {

/// The one that the advice makes. It need not be active, as it is not over ssh or on a desktop.
inline constexpr std::string_view advised_environment = "~/opscope-cuda";

struct SearchPath {
  /// In order. An empty path stands for the system's loader.
  std::vector<std::filesystem::path> folders;
  bool pinned = false;            ///< They are those of OPSCOPE_CUDA_PATH.
  bool has_environment = false;   ///< A Python environment is active, or has NVIDIA's wheels.
  std::size_t before_wheels = 0;  ///< How many folders come before any wheel.
};

/// Whether it is of a toolkit that the build has fetched, since the machine's own did not suit.
bool is_fetched(const std::filesystem::path& folder);

/// Whether this is the portable archive, which has the `cuda_fetcher`.
bool has_fetcher();

/// Where to look for cuDNN, cuBLASLt and NVRTC. `toolkit` has the folders that the build used.
/// It starts python3, unless OPSCOPE_CUDA_PATH replaces the search.
SearchPath search_path(const std::vector<std::filesystem::path>& toolkit);

}  // namespace opscope::nvidia
