#pragma once

#include <span>

#include "engine/backends/plugins/kernel_code.h"

namespace opscope {

/// The whole of a worker process: answers its supervisor's requests until that closes the socket,
/// and ends with it if it dies. The one argument is the supervisor's process id. `python` is given
/// if the process is an interpreter.
int run_worker(std::span<char* const> arguments, const PythonBridge& python = {});

}  // namespace opscope
