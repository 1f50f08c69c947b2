#include "engine/supervisor/servers/packing.h"

#include <fmt/format.h>

#include <set>

#include "engine/backends/onednn/location.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/model/run.h"
#include "engine/supervisor/process/program_output.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// The copy's launcher. Our C library is used only where the server's is too old for the program,
/// since the server's own libraries may need a newer one than ours.
constexpr std::string_view launcher = R"(#!/bin/sh
here=${0%/*}
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
if [ -e "$here/old-libc" ]; then
  exec "$here/bin/ld-linux-x86-64.so.2" --library-path "$here/lib/libc:$LD_LIBRARY_PATH" "$here/bin/opscope" "$@"
fi
exec "$here/bin/opscope" "$@"
)";

void link_into(const fs::path& folder, const fs::path& file, const fs::path& place) {
  fs::create_directories((folder / place).parent_path());
  if (!fs::exists(folder / place)) {
    fs::create_symlink(fs::canonical(file), folder / place);
  }
}

/// The shared libraries that these files need, but for the loader.
std::set<fs::path> needed_libraries(const std::vector<fs::path>& files,
                                    const std::stop_token& stop) {
  std::vector<std::string> command{"ldd"};
  command.insert(command.end(), files.begin(), files.end());
  std::set<fs::path> libraries;
  for (const std::string& line : lines_from(command, stop)) {
    if (const std::size_t arrow = line.find("=> /"); arrow != std::string::npos) {
      libraries.emplace(line.substr(arrow + 3, line.rfind(" (") - arrow - 3));
    }
  }
  return libraries;
}

void link_libraries(const fs::path& folder, std::vector<fs::path> programs,
                    const std::stop_token& stop) {
  // NVIDIA's libraries name the stubs among these, so they must be of one C library too.
  const std::vector<std::string> of_the_c_library{"libc.so.6",       "libm.so.6",  "libdl.so.2",
                                                  "libpthread.so.0", "librt.so.1", "libutil.so.1"};
  if (const fs::path onednn = system_onednn(); !onednn.empty()) {
    link_into(folder, onednn, "lib" / onednn.filename());
    programs.push_back(onednn);
  }
  for (const fs::path& library : needed_libraries(programs, stop)) {
    if (library.filename() == of_the_c_library.front()) {
      for (const std::string& name : of_the_c_library) {
        link_into(folder, library.parent_path() / name, fs::path("lib/libc") / name);
      }
    } else if (!contains(of_the_c_library, library.filename().string())) {
      link_into(folder, library, "lib" / library.filename());
    }
  }
  link_into(folder, "/lib64/ld-linux-x86-64.so.2", "bin/ld-linux-x86-64.so.2");
}

/// Our own files, by their place in an installation.
std::vector<fs::path> installed_files() {
  std::vector<fs::path> files{"bin/opscope", "lib/opscope/opscope-worker"};
  const auto add_if_there = [&](const fs::path& file) {
    if (fs::is_regular_file(file)) {
      files.push_back(file.lexically_relative(installation_root()));
    }
  };
  for (const char* name : {"opscope_cuda.so", "opscope_cuda.txt", "opscope-worker.so"}) {
    add_if_there(library_folder() / name);
  }
  add_if_there(installation_root() / "include/opscope/kernel.h");
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(library_folder() / "python", absent)) {
    if (entry.path().extension() == ".py") {
      add_if_there(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string script_naming_the_folder() {
  std::uint64_t hash = 0;
  for (const fs::path& file : installed_files()) {
    hash = 31 * hash + stable_hash(read_file(installation_root() / file, gibibyte));
  }
  return fmt::format(R"(d="${{XDG_CACHE_HOME:-$HOME/.cache}}/opscope/{}-{:016x}")",
                     opscope_version(), hash);
}

void pack_into(const fs::path& folder, const std::vector<fs::path>& others,
               const std::stop_token& stop) {
  std::vector<fs::path> programs = others;
  for (const fs::path& file : installed_files()) {
    link_into(folder, installation_root() / file, file);
    if (!file.has_extension() || file.extension() == ".so") {
      programs.push_back(installation_root() / file);
    }
  }
  link_libraries(folder, programs, stop);
  write_file(folder / "opscope", launcher);
  fs::permissions(folder / "opscope", fs::perms::owner_all);
}

}  // namespace opscope
