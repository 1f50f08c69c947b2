#include "engine/supervisor/servers/packing.h"

#include <fmt/format.h>

#include <array>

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

/// bin/start, which starts the program that it is given. The programs find the copy's libraries by
/// themselves, so no variable leads a compiler or an interpreter to those. Our C library is used
/// only where the system's is older, since the system's other libraries may need a newer one.
constexpr std::string_view starter = R"sh(#!/bin/sh
bin=${{0%/*}}
program=$bin/$1
shift
theirs=$(ldd --version 2>/dev/null | grep -Eom1 ' 2\.[0-9]+' || echo 0)
if [ "${{theirs##*.}}" -lt {} ]; then
  exec "$bin/ld-linux-x86-64.so.2" --library-path "$bin/../lib/libc${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}" "$program" "$@"
fi
exec "$program" "$@"
)sh";

constexpr std::string_view launcher = R"sh(#!/bin/sh
self=$0
[ ! -L "$self" ] || self=$(readlink -f "$self")
exec "${self%/*}/bin/start" opscope "$@"
)sh";

constexpr const char* loader_name = "ld-linux-x86-64.so.2";

/// They use each other's private parts, and NVIDIA's libraries and Python name the stubs.
constexpr std::array parts_of_the_c_library{"libc.so.6",       "libm.so.6",      "libdl.so.2",
                                            "libpthread.so.0", "librt.so.1",     "libutil.so.1",
                                            "libanl.so.1",     "libresolv.so.2", "libmvec.so.1"};

void write_script(const fs::path& file, std::string_view text) {
  write_file(file, text);
  fs::permissions(file, fs::perms{0755});
}

void link_into(const fs::path& folder, const fs::path& file, const fs::path& place) {
  fs::create_directories((folder / place).parent_path());
  if (!fs::exists(folder / place)) {
    fs::create_symlink(fs::canonical(file), folder / place);
  }
}

/// A copy that is packed again passes on its own C library, which its other libraries need.
fs::path loader() {
  const fs::path packed = installation_root() / "bin" / loader_name;
  return fs::exists(packed) ? packed : fs::path("/lib64") / loader_name;
}

/// Empty if there is none.
fs::path onednn_library(const std::string& named) {
  const fs::path folder = onednn_folder_for(named);
  return folder.empty() ? system_onednn() : onednn_library_in(folder);
}

/// The shared libraries that a file needs, but for the loader. The runtimes beside `onednn` are
/// newer than the system's, and so serve all programs.
std::vector<fs::path> needed_libraries(const fs::path& file, const fs::path& onednn,
                                       const std::stop_token& stop) {
  const fs::path own = installation_root() / "lib";
  std::vector<std::string> path{own / "libc", own, onednn.parent_path()};
  std::ranges::copy(paths_in_variable("LD_LIBRARY_PATH"), std::back_inserter(path));
  std::erase(path, "");
  std::vector<fs::path> libraries;
  for (const std::string& line :
       lines_from({loader(), "--library-path", join(path, ":"), "--list", file}, stop)) {
    if (const std::size_t arrow = line.find("=> /"); arrow != std::string::npos) {
      libraries.emplace_back(line.substr(arrow + 3, line.rfind(" (") - arrow - 3));
    }
  }
  std::erase_if(libraries, [](const fs::path& one) { return one.filename() == loader_name; });
  return libraries;
}

void link_libraries(const fs::path& folder, const std::vector<fs::path>& programs,
                    const fs::path& onednn, const std::stop_token& stop) {
  const auto link_needs = [&](const fs::path& file, const fs::path& place) {
    for (const fs::path& library : needed_libraries(file, onednn, stop)) {
      const fs::path name = library.filename();
      if (name == parts_of_the_c_library.front()) {
        for (const char* const part : parts_of_the_c_library) {
          link_into(folder, library.parent_path() / part, fs::path("lib/libc") / part);
        }
      } else if (!contains(parts_of_the_c_library, name) && !fs::exists(folder / "lib" / name)) {
        link_into(folder, library, place / name);
      }
    }
  };
  for (const fs::path& program : programs) {
    link_needs(program, "lib");
  }
  if (!onednn.empty()) {
    link_into(folder, onednn, "lib/opscope/onednn" / onednn.filename());
    link_needs(onednn, "lib/opscope/onednn");
  }
  link_into(folder, loader(), fs::path("bin") / loader_name);
}

/// The 36 of "stable release version 2.36.", which the loader says of itself.
std::string version_of_the_c_library(const std::stop_token& stop) {
  return split(lines_from({loader(), "--version"}, stop).at(0), '.').back();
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
  const fs::path own = onednn_folder_for("");
  std::uint64_t hash = own.empty() ? 0 : fs::file_size(onednn_library_in(own));
  for (const fs::path& file : installed_files()) {
    hash = 31 * hash + stable_hash(read_file(installation_root() / file, gibibyte));
  }
  return fmt::format(R"(d="${{XDG_CACHE_HOME:-$HOME/.cache}}/opscope/{}-{:016x}")",
                     opscope_version(), hash);
}

void pack_into(const fs::path& folder, const std::vector<fs::path>& others,
               const std::string& onednn, const std::stop_token& stop) {
  std::vector<fs::path> programs = others;
  for (const fs::path& file : installed_files()) {
    link_into(folder, installation_root() / file, file);
    if (!file.has_extension() || file.extension() == ".so") {
      programs.push_back(installation_root() / file);
    }
  }
  link_libraries(folder, programs, onednn_library(onednn), stop);
  write_script(folder / "bin/start", fmt::format(starter, version_of_the_c_library(stop)));
  write_script(folder / "opscope", launcher);
}

}  // namespace opscope
