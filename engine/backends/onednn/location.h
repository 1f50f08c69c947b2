#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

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

/// The full path of the library that the system's loader finds, or empty. It is loaded for a
/// moment.
std::filesystem::path system_onednn();

}  // namespace opscope
