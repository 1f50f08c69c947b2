#pragma once

#include <optional>

#include "engine/import/preset.h"

namespace opscope {

/// Reads CSV with a row for each layer. Empty if no header row is among its first lines, unless it
/// `must` be a table. Throws an InputError that names the line and the column.
std::optional<Preset> read_shape_table(std::string_view text, const std::string& name, bool must);

}  // namespace opscope
