#pragma once

// A plug-in that touches a guard page crashes. Its worker's last message has the address, and the
// supervisor says what that means.

#include <span>

#include "engine/backends/kernel.h"

namespace opscope {

/// In a worker: from now on, a segmentation fault first sends {"bad_address": N}.
void report_bad_addresses();

/// "it read or wrote 4 bytes past the end of its tensor c". Empty if the address is beside none.
std::string describe_bad_address(std::int64_t address, std::span<const TensorPlace> places);

}  // namespace opscope
