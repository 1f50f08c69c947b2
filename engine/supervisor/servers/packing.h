#pragma once

#include <filesystem>
#include <stop_token>
#include <vector>

namespace opscope {

/// Our own files, by their place in an installation.
std::vector<std::filesystem::path> installed_files();

/// Lays out a copy of this opscope that runs on another machine, as links and a launcher. It has
/// the libraries that our programs and the `others` need. Throws an InputError.
void pack_into(const std::filesystem::path& folder,
               const std::vector<std::filesystem::path>& others, const std::stop_token& stop);

}  // namespace opscope
