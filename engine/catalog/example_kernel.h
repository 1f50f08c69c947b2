#pragma once

#include <filesystem>

#include "engine/model/set_up/device_info.h"

namespace opscope {

/// The text of a working kernel for `op`, in the language of `file`. Throws an InputError.
std::string example_kernel(const Operator& op, const std::filesystem::path& file);

/// The same for an op of the user's, in Python: its reference under the op's name.
std::string example_kernel(const PlugIn& definition, const std::filesystem::path& file);
std::string example_definition();

}  // namespace opscope
