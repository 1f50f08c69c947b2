#pragma once

#include <SQLiteCpp/Database.h>

namespace opscope {

/// Stored as SQLite's `user_version`. docs/history.md describes each version.
inline constexpr int history_version = 1;

/// Whether the database holds a history. False if it is empty. Throws std::runtime_error, having
/// changed nothing, if it holds something else or a history of a newer version.
bool has_schema(SQLite::Database& database);

/// Turns an empty database into a history; leaves a history as it is.
void ensure_schema(SQLite::Database& database);

}  // namespace opscope
