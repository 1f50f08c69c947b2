#pragma once

#include <filesystem>

#include "engine/import/preset.h"

namespace opscope {

/// Finds benchdnn's options and descriptors, oneDNN's verbose lines, MIOpenDriver commands,
/// PyTorch's cuDNN dumps, the calls of library_log.h and our own keys among any other lines. A call
/// that cannot be read is listed with its line. benchdnn's --batch looks beside `file`. Throws an
/// InputError if nothing can be read, or if the text is past a limit.
Preset read_shape_log(std::string_view text, const std::string& name,
                      const std::filesystem::path& file = {});

/// Whether a typed shape is more than one key or descriptor.
bool is_pasted_log(std::string_view text);

}  // namespace opscope
