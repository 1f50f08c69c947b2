#pragma once

#include "engine/supervisor/process/child.h"

namespace opscope {

/// Throws an InputError unless `host` is [USER@]NAME, and so can become neither an option nor a
/// command.
void require_host_name(const std::string& host);

/// Runs a POSIX shell script on a server through the user's own ssh, or OPSCOPE_SSH. The script
/// must be one line without single quotes, so that it passes through any login shell.
Child start_over_ssh(const std::string& host, const std::string& script);

/// Why a connection has ended, from ssh's exit status and its last words.
std::string explain_end(const std::string& host, Child& ssh);

}  // namespace opscope
