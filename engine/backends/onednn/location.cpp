#include "engine/backends/onednn/location.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <memory>

#include "engine/base/errors.h"
#include "engine/base/files.h"

namespace opscope {

std::filesystem::path onednn_library_in(const std::string& folder) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(folder, ignored)) {
    throw InputError(
        fmt::format("there is no folder {} to take oneDNN from. {}", folder, onednn_advice));
  }
  for (const char* const name : onednn_names) {
    for (const char* const place : {"lib", "lib64", "lib/x86_64-linux-gnu", "src", ""}) {
      std::filesystem::path library = std::filesystem::absolute(folder) / place / name;
      if (std::filesystem::is_regular_file(library, ignored)) {
        return library;
      }
    }
  }
  throw InputError(fmt::format(
      "{} has no oneDNN: no libdnnl.so.3, libdnnl.so.2 or libdnnl.so is in it, or in its "
      "lib, lib64, lib/x86_64-linux-gnu or src. {}",
      folder, onednn_advice));
}

std::filesystem::path onednn_folder_for(const std::string& named) {
  if (!named.empty()) {
    return onednn_library_in(with_home(named)).parent_path();
  }
  const std::filesystem::path own = library_folder() / "onednn";
  std::error_code absent;
  return std::filesystem::is_directory(own, absent) ? own : "";
}

std::vector<std::string> usual_onednn_files() {
  std::vector<std::string> files;
  for (const std::filesystem::path& folder : paths_in_variable("LD_LIBRARY_PATH")) {
    for (const char* const name : onednn_names) {
      const std::filesystem::path file = folder / name;
      if (std::error_code absent; is_regular_file(file, absent)) {
        files.push_back(file);
      }
    }
  }
  files.insert(files.end(), onednn_names.begin(), onednn_names.end());
  return files;
}

std::filesystem::path system_onednn() {
  for (const std::string& file : usual_onednn_files()) {
    const std::unique_ptr<void, int (*)(void*)> library(
        dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL), dlclose);
    link_map* loaded = nullptr;
    if (library && dlinfo(library.get(), RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) == 0) {
      return std::filesystem::absolute(loaded->l_name);
    }
  }
  return {};
}

}  // namespace opscope
