#include <fmt/format.h>

#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/protocol/channel.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/process/program_output.h"
#include "engine/supervisor/servers/packing.h"
#include "engine/supervisor/servers/ssh.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// Unpacks beside the final folder and renames, so that a copy is there whole or not at all.
constexpr std::string_view script_to_unpack =
    R"(set -e; if [ -x "$d/opscope" ]; then echo; echo opscope-is-there; exit; fi; )"
    R"(if [ `uname -m` = x86_64 ]; then :; else echo "it is no x86-64 machine" >&2; exit 1; fi; )"
    R"(t="$d.$$"; mkdir -p "$t"; trap "rm -rf \"\$t\"" EXIT; echo; echo opscope-wants-it; )"
    R"(tar -xzf - -C "$t" --no-same-owner; )"
    R"("$t/opscope" --version >&2; )"
    R"([ -x "$d/opscope" ] || { rm -rf "$d"; mv "$t" "$d"; }; echo opscope-is-there)";

std::string make_archive(const std::stop_token& stop) {
  const ScratchFolder stage;
  const fs::path copy = stage.path() / "copy";
  const fs::path archive = stage.path() / "copy.tar.gz";
  pack_into(copy, {}, "", stop);
  lines_from({"tar", "--create", "--dereference", "--use-compress-program=gzip -1", "--file",
              archive, "--directory", copy, "."},
             stop);
  return read_file(archive, gibibyte);
}

}  // namespace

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
