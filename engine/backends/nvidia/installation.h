#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/backends/cuda/module.h"
#include "engine/backends/nvidia/driver.h"
#include "engine/backends/nvidia/libraries.h"
#include "engine/backends/nvidia/search_path.h"

namespace opscope::nvidia {

/// The CUDA module of this build, as the text file beside it describes it.
struct ModuleFile {
  std::filesystem::path path;
  int cuda_major = 0;           ///< Of its toolkit. 0 if there is no module.
  std::vector<int> only_cards;  ///< The capabilities that it was built for. Empty for all.
  std::vector<std::filesystem::path> toolkit;  ///< Where the build found NVIDIA's files.
};

ModuleFile find_module();

/// One of NVIDIA's programs, such as nvcc: from a fetched toolkit, else the PATH, else the build's
/// toolkit. The bare name if it is nowhere.
std::string cuda_tool(const std::string& name);

/// Call it after `load_libraries`, since the module names none of them. It then stays: CUDA cannot
/// be unloaded safely. Throws Unsupported if it does not load.
const CudaModule& load_module(const ModuleFile& file, bool has_libraries = true);

/// All that a GPU needs, as far as this machine has it.
struct Installation {
  Driver driver;
  bool has_card = false;
  ModuleFile module;
  SearchPath searched;
  Libraries libraries;
  std::string distribution;   ///< "debian", "ubuntu": the ID in os-release.
  std::string fetch_command;  ///< The portable archive's, which gets all libraries. Else empty.
};

/// Looks once in a process, and loads the libraries that it finds. Without a driver, it does not
/// look for them.
const Installation& installation();

}  // namespace opscope::nvidia
