#pragma once

#include "engine/import/preset.h"

// The JSON form of a preset, which docs/formats.md describes.
namespace opscope {

/// Throws an InputError that names the line, or the layer and the field.
Preset parse_preset(std::string_view name, std::string_view text);

std::string format_preset(const Preset& preset);

}  // namespace opscope
