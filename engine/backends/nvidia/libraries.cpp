#include "engine/backends/nvidia/libraries.h"

#include <fmt/ranges.h>
#include <link.h>

#include <functional>
#include <memory>

#include "engine/backends/nvidia/symbol.h"

namespace opscope::nvidia {
namespace {

namespace fs = std::filesystem;

using Handle = std::unique_ptr<void, int (*)(void*)>;

/// Readies a library that was loaded from a folder, and returns its version. Throws
/// std::runtime_error to refuse it.
using Prepare = std::function<std::vector<int>(void* library, const fs::path& folder)>;

Handle open_library(const fs::path& file, int scope) {
  return {dlopen(file.c_str(), RTLD_LAZY | scope), dlclose};
}

/// Loads a library for good. Whoever then asks the loader for its name gets this copy.
bool keep_library(const fs::path& file, int scope = RTLD_LOCAL) {
  return dlopen(file.c_str(), RTLD_LAZY | RTLD_NODELETE | scope) != nullptr;
}

/// Past any links, since its parts are beside the file itself.
fs::path file_of(void* library) {
  const link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return fs::canonical(map->l_name);
}

Library load_first(const std::vector<fs::path>& folders, const std::string& name,
                   const Prepare& prepare) {
  std::string first_error;
  for (const fs::path& folder : folders) {
    fs::path file = folder / name;
    try {
      if (const Handle library = open_library(file, RTLD_LOCAL)) {
        file = file_of(library.get());
        const std::vector<int> version = prepare(library.get(), file.parent_path());
        keep_library(file, RTLD_GLOBAL);
        return {file, version};
      }
      if (std::error_code absent; !folder.empty() && fs::exists(file, absent)) {
        throw std::runtime_error(dlerror());
      }
    } catch (const std::runtime_error& error) {
      if (first_error.empty()) {
        const std::string reason = error.what();
        first_error = reason.starts_with(file.string()) ? reason : file.string() + ": " + reason;
      }
    }
  }
  return {.error = first_error};
}

/// cuDNN and cuBLASLt write 9.8.1 as 90801.
std::vector<int> version_from(void* library, const char* function) {
  const int number = static_cast<int>(function_in<std::size_t()>(library, function)());
  return {number / 10000, number / 100 % 100, number % 100};
}

std::vector<int> prepare_nvrtc(void* library, const fs::path& folder) {
  int major = 0;
  int minor = 0;
  function_in<int(int*, int*)>(library, "nvrtcVersion")(&major, &minor);
  const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  if (!keep_library(folder / builtins)) {
    throw std::runtime_error(builtins + " is not beside it");
  }
  return {major, minor};
}

/// cuDNN asks the loader for its parts by name, and would get those of any other cuDNN on
/// LD_LIBRARY_PATH. It reports by itself a part that it needs and cannot have.
void keep_cudnn_parts(const fs::path& folder) {
  keep_library(folder / "libcudnn_ops.so.9");  // Others depend on it.
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("libcudnn_") && name.ends_with(".so.9")) {
      keep_library(entry.path());
    }
  }
}

}  // namespace

std::string Library::version_text() const {
  return fmt::format("{}", fmt::join(version, "."));
}

Libraries load_libraries(const std::vector<fs::path>& folders, int usual_major) {
  Libraries found{.cuda_major = usual_major};
  found.cudnn = load_first(folders, "libcudnn.so.9", [&](void* library, const fs::path& folder) {
    // This part answers even the question for the version.
    if (!keep_library(folder / "libcudnn_graph.so.9")) {
      throw std::runtime_error(dlerror());
    }
    found.cuda_major =
        static_cast<int>(function_in<std::size_t()>(library, "cudnnGetCudartVersion")() / 1000);
    return version_from(library, "cudnnGetVersion");
  });
  found.cublas_lt = load_first(folders, fmt::format("libcublasLt.so.{}", found.cuda_major),
                               [](void* library, const fs::path& /*folder*/) {
                                 return version_from(library, "cublasLtGetVersion");
                               });
  found.nvrtc = load_first(folders, fmt::format("libnvrtc.so.{}", found.cuda_major), prepare_nvrtc);
  if (found.cudnn.loaded()) {
    keep_cudnn_parts(found.cudnn.file.parent_path());
  }
  return found;
}

MachineRecord record_of(const Libraries& libraries) {
  MachineRecord record{{"cudnn", libraries.cudnn.version_text()},
                       {"cublaslt", libraries.cublas_lt.version_text()},
                       {"nvrtc", libraries.nvrtc.version_text()}};
  std::erase_if(record, [](const auto& fact) { return fact.second.empty(); });
  return record;
}

}  // namespace opscope::nvidia
