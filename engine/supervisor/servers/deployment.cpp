#include "engine/supervisor/servers/deployment.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "engine/backends/onednn/location.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/run.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/process/channel.h"
#include "engine/supervisor/process/program_output.h"
#include "engine/supervisor/servers/ssh.h"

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

/// Unpacks beside the final folder and renames, so that a copy is there whole or not at all.
constexpr std::string_view script_to_unpack =
    R"(set -e; if [ -x "$d/opscope" ]; then echo; echo opscope-is-there; exit; fi; )"
    R"(if [ `uname -m` = x86_64 ]; then :; else echo "it is no x86-64 machine" >&2; exit 1; fi; )"
    R"(t="$d.$$"; mkdir -p "$t"; trap "rm -rf \"\$t\"" EXIT; echo; echo opscope-wants-it; )"
    R"(tar -xzf - -C "$t" --no-same-owner; )"
    R"(if LD_LIBRARY_PATH="$t/lib" ldd "$t"/bin/opscope "$t"/lib/*.so* "$t"/lib/opscope/* 2>&1 | )"
    R"(grep -q "GLIBC_.*not found"; then : >"$t/old-libc"; fi; )"
    R"("$t/opscope" --version >&2; )"
    R"([ -x "$d/opscope" ] || { rm -rf "$d"; mv "$t" "$d"; }; echo opscope-is-there)";

/// Our own files, by their place in an installation.
std::vector<fs::path> own_files() {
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

/// All that a local program prints.
std::vector<std::string> lines_from(const std::vector<std::string>& command,
                                    const std::stop_token& stop) {
  ProgramOutput output = output_of(command, stop);
  if (output.status != 0) {
    throw InputError(fmt::format("{} failed: {}", command[0], output.complaints));
  }
  return std::move(output.lines);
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

/// A folder of links that is laid out as the copy will be, and is removed with this.
class Stage {
 public:
  Stage() {
    std::string pattern = fs::temp_directory_path() / "opscope-deploy-XXXXXX";
    if (!mkdtemp(pattern.data())) {
      throw InputError("cannot make a folder in " + fs::temp_directory_path().string());
    }
    root_ = pattern;
  }
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }

  fs::path copy() const { return root_ / "copy"; }
  fs::path archive() const { return root_ / "copy.tar.gz"; }

  void link(const fs::path& file, const fs::path& place) const {
    fs::create_directories((copy() / place).parent_path());
    if (!fs::exists(copy() / place)) {
      fs::create_symlink(fs::canonical(file), copy() / place);
    }
  }

 private:
  fs::path root_;
};

void stage_libraries(const Stage& stage, std::vector<fs::path> programs,
                     const std::stop_token& stop) {
  // NVIDIA's libraries name the stubs among these, so they must be of one C library too.
  const std::vector<std::string> of_the_c_library{"libc.so.6",       "libm.so.6",  "libdl.so.2",
                                                  "libpthread.so.0", "librt.so.1", "libutil.so.1"};
  if (const fs::path onednn = system_onednn(); !onednn.empty()) {
    stage.link(onednn, "lib" / onednn.filename());
    programs.push_back(onednn);
  }
  for (const fs::path& library : needed_libraries(programs, stop)) {
    if (library.filename() == of_the_c_library.front()) {
      for (const std::string& name : of_the_c_library) {
        stage.link(library.parent_path() / name, fs::path("lib/libc") / name);
      }
    } else if (!contains(of_the_c_library, library.filename().string())) {
      stage.link(library, "lib" / library.filename());
    }
  }
  stage.link("/lib64/ld-linux-x86-64.so.2", "bin/ld-linux-x86-64.so.2");
}

std::string make_archive(const std::stop_token& stop) {
  const Stage stage;
  std::vector<fs::path> programs;
  for (const fs::path& file : own_files()) {
    stage.link(installation_root() / file, file);
    if (!file.has_extension() || file.extension() == ".so") {
      programs.push_back(installation_root() / file);
    }
  }
  stage_libraries(stage, programs, stop);
  write_file(stage.copy() / "opscope", launcher);
  fs::permissions(stage.copy() / "opscope", fs::perms::owner_all);
  lines_from({"tar", "--create", "--dereference", "--use-compress-program=gzip -1", "--file",
              stage.archive(), "--directory", stage.copy(), "."},
             stop);
  return read_file(stage.archive(), gibibyte);
}

}  // namespace

std::string script_naming_the_folder() {
  std::uint64_t hash = 0;
  for (const fs::path& file : own_files()) {
    hash = 31 * hash + stable_hash(read_file(installation_root() / file, gibibyte));
  }
  return fmt::format(R"(d="${{XDG_CACHE_HOME:-$HOME/.cache}}/opscope/{}-{:016x}")",
                     opscope_version(), hash);
}

void deploy(const std::string& host, const std::stop_token& stop) {
  constexpr double longest_silence_s = 300;
  Child ssh =
      start_over_ssh(host, fmt::format("{}; {}", script_naming_the_folder(), script_to_unpack));
  Channel channel(ssh.socket(), ssh.socket(), stop);
  try {
    while (const std::optional<std::string> line = channel.read_line(longest_silence_s)) {
      if (*line == "opscope-is-there") {
        ssh.end(1);
        return;
      }
      if (*line == "opscope-wants-it") {
        channel.write(make_archive(stop), longest_silence_s);
        ssh.close_input();
      }
    }
    throw ChannelClosed();
  } catch (const ChannelClosed&) {
    throw InputError("cannot copy opscope to " + explain_end(host, ssh));
  } catch (const BadMessage& error) {
    throw InputError(fmt::format("cannot copy opscope to {}: {}", host, error.what()));
  }
}

}  // namespace opscope
