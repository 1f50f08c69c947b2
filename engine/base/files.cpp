#include "engine/base/files.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>
#include <utility>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() {
  return {errno, std::generic_category()};
}

std::error_code write_in_place(const fs::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  return file ? std::error_code() : last_error();
}

std::error_code write_and_rename(const fs::path& path, std::string_view content) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);  // A link keeps its place.
  if (error) {
    return error;
  }
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) {
    return last_error();
  }
  const fs::path draft = target.parent_path() / fmt::format(".opscope-{}.part", gettid());
  error = write_in_place(draft, content);
  if (!error) {
    fs::rename(draft, target, error);
  }
  std::error_code ignored;
  fs::remove(draft, ignored);
  return error;
}

fs::path xdg_folder(const char* variable, const char* below_home) {
  const char* const chosen = std::getenv(variable);
  const char* const home = std::getenv("HOME");
  if (chosen && chosen[0] == '/') {
    return fs::path(chosen) / "opscope";
  }
  if (!home || home[0] == '\0') {
    throw InputError(fmt::format("neither {} nor HOME is set", variable));
  }
  return fs::path(home) / below_home / "opscope";
}

}  // namespace

fs::path data_folder() {
  return xdg_folder("XDG_DATA_HOME", ".local/share");
}

fs::path cache_folder() {
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

std::string with_home(std::string path) {
  const char* const home = std::getenv("HOME");
  return home && path.starts_with("~/") ? path.replace(0, 1, home) : path;
}

std::vector<fs::path> paths_in_variable(const char* name) {
  const char* const value = std::getenv(name);
  const std::vector<std::string> pieces = split(value ? value : "", ':');
  return {pieces.begin(), pieces.end()};
}

std::filesystem::path library_folder() {
  // In a Python plug-in's worker, the program is the user's interpreter.
  if (Dl_info self{}; dladdr(reinterpret_cast<void*>(&last_error), &self) != 0 &&
                      std::string_view(self.dli_fname).ends_with("/opscope-worker.so")) {
    return fs::path(self.dli_fname).parent_path();
  }
  const std::filesystem::path program = std::filesystem::canonical("/proc/self/exe");
  const std::filesystem::path own = program.parent_path();
  return program.filename() == "opscope-worker" ? own : own.parent_path() / "lib/opscope";
}

fs::path installation_root() {
  return library_folder().parent_path().parent_path();
}

std::string read_file(const fs::path& path, std::int64_t limit) {
  std::error_code no_size;  // As for a pipe.
  const std::uintmax_t size = fs::file_size(path, no_size);
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 65536> chunk{};
  while (file) {
    file.read(chunk.data(), chunk.size());
    content.append(chunk.data(), file.gcount());
    if (std::ssize(content) > limit || (!no_size && std::cmp_greater(size, limit))) {
      throw InputError(
          fmt::format("{} is larger than the limit of {}", path.string(), format_bytes(limit)));
    }
  }
  if (!file.eof()) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(), last_error().message()));
  }
  return content;
}

void write_file(const fs::path& path, std::string_view content) {
  std::error_code error;
  const bool is_device_or_pipe = fs::is_other(path, error);
  error = is_device_or_pipe ? write_in_place(path, content) : write_and_rename(path, content);
  if (error) {
    throw InputError(fmt::format("cannot write {}: {}", path.string(), error.message()));
  }
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "opscope-XXXXXX";
  path_ = mkdtemp(name.data()) ? name : throw InputError("cannot make the folder " + name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace opscope
