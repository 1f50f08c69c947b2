#pragma once

#include <span>

namespace opscope {

/// The whole of a worker process: answers its supervisor's requests until that closes the socket,
/// and ends with it if it dies. The one argument is the supervisor's process id.
int run_worker(std::span<char* const> arguments);

}  // namespace opscope
