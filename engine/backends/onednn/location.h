#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Where oneDNN is.
namespace opscope {

/// In the order in which they are preferred. The last finds Debian 13's, whose name has its minor
/// version.
inline constexpr std::array onednn_names{"libdnnl.so.3", "libdnnl.so.2", "libdnnl.so"};

/// The end of a message that tells how to get a oneDNN that opscope can use.
inline constexpr std::string_view onednn_advice =
    "To install one for --onednn DIR: micromamba create -y -p DIR -c conda-forge "
    "'onednn=3.*=*omp*'";

/// The full path of the library in an installation or a build tree. Throws an InputError.
std::filesystem::path onednn_library_in(const std::string& folder);

/// The folder of the library that is measured for `--onednn named`: that one, or without a name the
/// one that came with this opscope. Empty if it is the system's. Throws an InputError.
std::filesystem::path onednn_folder_for(const std::string& named);

/// What to load when no folder is named, in order. Those in LD_LIBRARY_PATH, where a worker has the
/// one that came with opscope, come by their paths: the loader would prefer the program's run path.
std::vector<std::string> usual_onednn_files();

/// The full path of the first of those that loads, or empty. It is loaded for a moment.
std::filesystem::path system_onednn();

}  // namespace opscope
