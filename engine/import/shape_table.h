#pragma once

#include <optional>

#include "engine/import/lines.h"
#include "engine/import/preset.h"

namespace opscope {

struct TablePlace {
  Lines header;  ///< At the header row.
  char separator;
};

/// Empty if no header row is among the first lines. Then it throws, if the text `must` be a table.
std::optional<TablePlace> find_shape_table(std::string_view text, bool must);

/// The lines above the table, and the prose below one in Markdown.
std::string text_around(std::string_view text, const TablePlace& table);

/// A table has a row for each layer. Throws an InputError that names the line and the column.
Preset read_shape_table(const TablePlace& table, const std::string& name);

}  // namespace opscope
