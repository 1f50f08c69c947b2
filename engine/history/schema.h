#pragma once

#include <functional>

namespace SQLite {
class Database;
}

namespace opscope {

/// Stored as SQLite's `user_version`.
inline constexpr int history_version = 6;

/// The format of the history in a database; 0 if that is empty. Throws std::runtime_error, having
/// changed nothing, if it holds something else or a history of a newer format.
int format_of(SQLite::Database& database);

/// Makes an empty database a history, or migrates an older one, in one transaction. Before a
/// migration it calls `back_up` with the old format, while other writers are held off.
void bring_up_to_date(SQLite::Database& database, const std::function<void(int)>& back_up);

}  // namespace opscope
