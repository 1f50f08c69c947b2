#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

// Where oneDNN is.
namespace opscope {

/// What the system's loader is asked for, in this order.
inline constexpr std::array system_onednn_names{"libdnnl.so.2", "libdnnl.so.3"};

/// The end of a message that tells how to get a oneDNN that opscope can use.
inline constexpr std::string_view onednn_advice =
    "To install one for --onednn DIR: micromamba create -y -p DIR -c conda-forge "
    "'onednn=3.*=*omp*'";

/// The full path of the library in an installation or a build tree. Throws an InputError.
std::filesystem::path onednn_library_in(const std::string& folder);

/// The full path of the library that the system's loader finds, or empty. It is loaded for a
/// moment.
std::filesystem::path system_onednn();

}  // namespace opscope
