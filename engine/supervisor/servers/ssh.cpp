#include "engine/supervisor/servers/ssh.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "engine/base/errors.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

/// ssh passes on the exit status of what it ran, and has one of its own for all else.
std::string meaning_of(int status) {
  constexpr int ssh_failed = 255;
  if (!WIFEXITED(status)) {
    return "ssh was ended";
  }
  return WEXITSTATUS(status) == ssh_failed ? "the connection broke, or the program there was killed"
                                           : "the command there " + describe_end(status);
}

}  // namespace

void require_host_name(const std::string& host) {
  constexpr std::size_t longest = 255;
  const auto is_allowed = [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view("._-@:").find(letter) != std::string_view::npos;
  };
  if (host.empty() || host.size() > longest || !std::ranges::all_of(host, is_allowed) ||
      host.starts_with('-') || host.starts_with('@') || host.ends_with('@') ||
      host.find("@-") != std::string::npos) {
    throw InputError(
        in_quotes(host) +
        " is no host name. Give [USER@]NAME as ssh knows it; a port belongs in ~/.ssh/config");
  }
}

Child start_over_ssh(const std::string& host, const std::string& script) {
  require_host_name(host);
  const char* const other = std::getenv("OPSCOPE_SSH");
  std::vector<std::string> command{"ssh"};
  if (other && *other != '\0') {
    command = {"sh", "-c", fmt::format("exec {} \"$@\"", other), "ssh"};
  }
  // Whatever the user's config has for a login, this connection has no terminal and forwards
  // nothing. It is given up after half a minute of silence. The log level keeps ssh's errors, and
  // hides a banner, whose words could be taken for one. An ssh before 8.7 lacks the last three.
  command.insert(
      command.end(),
      {"-T", "-a", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oConnectTimeout=20",
       "-oServerAliveInterval=10", "-oServerAliveCountMax=3", "-oLogLevel=ERROR",
       "-oIgnoreUnknown=*", "-oStdinNull=no", "-oSessionType=default",
       "-oForkAfterAuthentication=no", "--", host, "sh -c '" + script + "'"});
  return {Child::Kind::login, command};
}

std::string explain_end(const std::string& host, Child& ssh) {
  constexpr double time_to_exit_s = 0.5;
  constexpr std::array<std::pair<const char*, const char*>, 6> causes{{
      {"Could not resolve hostname", "there is no such host"},
      {"Host key verification failed",
       "its host key is unknown or has changed; connect once with ssh to check it"},
      {"Permission denied (", "it refused your key or password"},
      {"Connection refused", "no ssh server answers there"},
      {"Connection timed out", "it does not answer"},
      {"No space left", "its disk is full"},
  }};
  const int status = ssh.end(time_to_exit_s);
  const std::string said = printable(ssh.complaints());
  const auto* const known = std::ranges::find_if(
      causes, [&](const auto& cause) { return said.find(cause.first) != std::string::npos; });
  return fmt::format("{}: {}{}", host, known == causes.end() ? meaning_of(status) : known->second,
                     said.empty() ? "" : " (" + said + ")");
}

}  // namespace opscope
