#pragma once

#include <filesystem>
#include <istream>

#include "engine/import/preset.h"

namespace opscope::model_import {

/// By its first bytes. False for what is not a plain file, since that could not be read again.
bool is_gguf_file(const std::filesystem::path& path);

/// The model in a GGUF file, from its header alone. `path` names the model, and finds the other
/// parts of one that is split. Throws an InputError.
Preset read_gguf(std::istream& file, const std::filesystem::path& path);

}  // namespace opscope::model_import
