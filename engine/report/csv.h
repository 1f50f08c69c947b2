#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace opscope {

/// An array of objects as CSV, with a column for each name that any of them has. A nested object
/// adds its own columns, and a list is joined with "; ". Text that a spreadsheet would take for a
/// formula gets a leading apostrophe.
std::string to_csv(const nlohmann::ordered_json& records);

}  // namespace opscope
