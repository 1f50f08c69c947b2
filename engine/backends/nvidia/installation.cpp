#include "engine/backends/nvidia/installation.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/model/set_up/cuda_fetcher.h"

namespace opscope::nvidia {
namespace {

std::string distribution_id() {
  std::ifstream release("/etc/os-release");
  for (std::string line; std::getline(release, line);) {
    if (line.starts_with("ID=")) {
      std::erase(line, '"');
      return line.substr(3);
    }
  }
  return "";
}

Installation survey() {
  Installation found{
      .driver = ask_driver(), .module = find_module(), .distribution = distribution_id()};
  if (has_fetcher()) {
    found.fetch_command =
        shell_word(installation_root().string()) + '/' + std::string(cuda_fetcher);
  }
  found.has_card = !found.driver.cards.empty() || has_card_on_bus();
  if (found.driver.cuda_version > 0) {
    found.searched = search_path(found.module.toolkit);
    found.libraries = load_libraries(found.searched.folders, cuda_major_for(found.driver));
  }
  return found;
}

}  // namespace

ModuleFile find_module() {
  ModuleFile file{.path = library_folder() / "opscope_cuda.so"};
  if (std::filesystem::exists(file.path)) {
    std::ifstream description(std::filesystem::path(file.path).replace_extension(".txt"));
    std::string first_line;
    std::getline(description, first_line);
    std::istringstream numbers(first_line);
    numbers >> file.cuda_major;
    file.only_cards.assign(std::istream_iterator<int>(numbers), {});
    for (std::string folder; std::getline(description, folder);) {
      file.toolkit.emplace_back(folder);
    }
  }
  return file;
}

std::string cuda_tool(const std::string& name) {
  const auto has_it = [&](const std::filesystem::path& folder) {
    return access((folder / name).c_str(), X_OK) == 0;
  };
  const std::vector<std::filesystem::path> toolkit = find_module().toolkit;
  const auto found = std::ranges::find_if(toolkit, has_it);
  return found == toolkit.end() ||
                 (!is_fetched(*found) && std::ranges::any_of(paths_in_variable("PATH"), has_it))
             ? name
             : (*found / name).string();
}

const CudaModule& load_module(const ModuleFile& file, bool has_libraries) {
  void* const library =
      dlopen(file.path.c_str(), (has_libraries ? RTLD_NOW : RTLD_LAZY) | RTLD_LOCAL);
  void* const entry = library ? dlsym(library, "opscope_cuda_module") : nullptr;
  if (!entry) {
    throw Unsupported(fmt::format("the CUDA module did not load: {}", dlerror()));
  }
  return *reinterpret_cast<decltype(&opscope_cuda_module)>(entry)();
}

const Installation& installation() {
  static const Installation found = survey();
  return found;
}

}  // namespace opscope::nvidia
