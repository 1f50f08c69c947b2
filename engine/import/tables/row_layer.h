#pragma once

#include "engine/import/logged_call.h"
#include "engine/import/tables/header.h"

namespace opscope::table_import {

/// What one row stands for. Throws an InputError that names the column.
LoggedCall read_row(const Header& header, const Row& cells);

}  // namespace opscope::table_import
