#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

namespace opscope {

/// A shell assignment that sets `d` to where this build goes in a server's cache. The folder is
/// named by the contents of the programs, so that builds never mix.
std::string script_naming_the_folder();

/// Lays out a copy of this opscope that runs on another machine, as links and a launcher. It has
/// the libraries that our programs and the `others` need, and the oneDNN that `--onednn` would take
/// for `onednn`. Throws an InputError.
void pack_into(const std::filesystem::path& folder,
               const std::vector<std::filesystem::path>& others, const std::string& onednn,
               const std::stop_token& stop);

}  // namespace opscope
