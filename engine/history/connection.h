#pragma once

#include <filesystem>
#include <memory>

namespace SQLite {
class Database;
}

// Opening a history file. Both throw std::runtime_error, having changed nothing, if it cannot be.
namespace opscope {

/// Never changes the file. A missing one is an empty history, and an older one is read through a
/// migrated copy.
std::unique_ptr<SQLite::Database> connect_to_read(const std::filesystem::path& path);

/// Creates the file, or migrates it after making a backup beside it.
std::unique_ptr<SQLite::Database> connect_to_write(const std::filesystem::path& path);

}  // namespace opscope
