#include "engine/backends/nvidia/search_path.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/model/set_up/cuda_fetcher.h"

namespace opscope::nvidia {
namespace {

using Folders = std::vector<std::filesystem::path>;

/// What is in `folder` with a name that starts so, sorted.
Folders children_of(const std::filesystem::path& folder, std::string_view start) {
  Folders children;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(start)) {
      children.push_back(entry.path());
    }
  }
  std::ranges::sort(children);
  return children;
}

/// The folders of NVIDIA's wheels among these folders of Python packages.
Folders wheels_among(const Folders& package_folders) {
  Folders found;
  for (const std::filesystem::path& packages : package_folders) {
    for (const char* const wheel : {"cudnn", "cublas", "cuda_nvrtc", "cu13"}) {
      const std::filesystem::path folder = packages / "nvidia" / wheel / "lib";
      if (std::error_code absent; std::filesystem::is_directory(folder, absent)) {
        found.push_back(folder);
      }
    }
  }
  return found;
}

Folders wheels_of(const std::filesystem::path& environment) {
  Folders pythons = children_of(environment / "lib", "python");
  for (std::filesystem::path& python : pythons) {
    python /= "site-packages";
  }
  return wheels_among(pythons);
}

/// Where the python3 on the PATH looks for packages. Empty if there is none.
Folders python_path() {
  const std::unique_ptr<FILE, int (*)(FILE*)> python(
      popen(R"(python3 -c 'import sys; print("\n".join(sys.path))' </dev/null 2>/dev/null)", "re"),
      pclose);
  std::string listing;
  for (int next = 0; python && (next = std::fgetc(python.get())) != EOF;) {
    listing += static_cast<char>(next);
  }
  const std::vector<std::string> lines = split(listing, '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace

bool is_fetched(const std::filesystem::path& folder) {
  return folder.string().starts_with((installation_root() / "cuda-").string());
}

bool has_fetcher() {
  std::error_code absent;
  return is_regular_file(installation_root() / cuda_fetcher, absent);
}

SearchPath search_path(const Folders& toolkit) {
  SearchPath path{.folders = paths_in_variable("OPSCOPE_CUDA_PATH")};
  path.pinned = !path.folders.empty();
  Folders environments = paths_in_variable("VIRTUAL_ENV");
  std::ranges::move(paths_in_variable("CONDA_PREFIX"), std::back_inserter(environments));
  path.has_environment = !environments.empty();
  if (path.pinned) {
    return path;
  }

  const auto add = [&](const Folders& more) {
    path.folders.insert(path.folders.end(), more.begin(), more.end());
  };
  for (const std::filesystem::path& root : paths_in_variable("CUDNN_ROOT")) {
    add({root / "lib", root / "lib64", root});
  }
  std::ranges::copy_if(toolkit, std::back_inserter(path.folders), is_fetched);
  if (has_fetcher() && (std::getenv("HOME") || std::getenv("XDG_DATA_HOME"))) {
    add({data_folder() / "cuda/lib"});
  }
  add(paths_in_variable("LD_LIBRARY_PATH"));
  path.before_wheels = path.folders.size();
  for (const std::filesystem::path& environment : environments) {
    add(wheels_of(environment));
    add({environment / "lib"});  // Where conda's own packages put them.
  }
  if (const std::string advised = with_home(std::string(advised_environment)); advised[0] == '/') {
    add(wheels_of(advised));  // This one is not active, so pip ignores it.
  }
  // Also in an environment, which may inherit the system's packages.
  const Folders seen_by_python = wheels_among(python_path());
  path.has_environment = path.has_environment || !seen_by_python.empty();
  add(seen_by_python);
  path.folders.emplace_back();
  for (const std::filesystem::path& installed : children_of("/usr/local", "cuda")) {
    add({installed / "lib64", installed / "lib"});
  }
  add(toolkit);
  return path;
}

}  // namespace opscope::nvidia
