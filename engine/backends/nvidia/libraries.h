#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/backends/device.h"

namespace opscope::nvidia {

struct Library {
  std::filesystem::path file;  ///< Empty if none was loaded.
  std::vector<int> version;    ///< The major number first.
  std::string error;           ///< Why the first one that was found did not load.

  bool loaded() const { return !file.empty(); }
  /// "9.8.0".
  std::string version_text() const;
};

struct Libraries {
  Library cudnn;
  Library cublas_lt;
  Library nvrtc;
  int cuda_major = 0;  ///< The CUDA that they are for.
};

/// Loads the first cuDNN 9 in `folders`, then the first cuBLASLt and NVRTC of the CUDA that it is
/// for, or of `usual_major` if there is no cuDNN. An empty folder stands for the system's loader.
/// Their functions become global and stay, so call it once in a process.
Libraries load_libraries(const std::vector<std::filesystem::path>& folders, int usual_major);

/// The versions of those that were loaded.
MachineRecord record_of(const Libraries& libraries);

}  // namespace opscope::nvidia
