#pragma once

#include "engine/import/preset.h"

namespace opscope {

/// Finds benchdnn descriptors, ONEDNN_VERBOSE lines, MIOpenDriver commands and our own keys among
/// any other lines. Throws an InputError that names the line and the field.
Preset read_shape_log(std::string_view text, const std::string& name);

}  // namespace opscope
