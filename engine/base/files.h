#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// opscope in the user's XDG data folder. Throws an InputError if there is no home.
std::filesystem::path data_folder();
/// The same in the XDG cache folder.
std::filesystem::path cache_folder();

/// With the user's home in place of a leading ~/.
std::string with_home(std::string path);

/// Those in an environment variable like PATH.
std::vector<std::filesystem::path> paths_in_variable(const char* name);

/// lib/opscope beside the running program's folder, which has the worker and the CUDA module.
std::filesystem::path library_folder();
/// The folder that has bin, lib and include.
std::filesystem::path installation_root();

/// Throws an InputError if the file cannot be read or is longer than `limit` bytes.
std::string read_file(const std::filesystem::path& path, std::int64_t limit);

/// Replaces the file in one step: after a failure, which throws an InputError, it is as it was.
void write_file(const std::filesystem::path& path, std::string_view content);

/// A new folder among the system's temporary ones, which is removed with this.
class ScratchFolder {
 public:
  /// Throws an InputError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace opscope
