#pragma once

#include <filesystem>
#include <memory>

namespace SQLite {
class Database;
}

/// Who sees to it that two processes do not write at once.
enum class Locking : std::uint8_t {
  by_sqlite,  ///< With a write-ahead log, which needs shared locks and shared memory.
  by_caller,  ///< With a journal. The caller holds a lock for as long as it is connected.
  by_nobody,  ///< For a reader that can take no lock. It never touches a writer's journal.
};

// Opening a history file. Both throw std::runtime_error, having changed nothing, if it cannot be.
namespace opscope {

/// Never changes the file. A missing one is an empty history, and an older one is read through a
/// migrated copy.
std::unique_ptr<SQLite::Database> connect_to_read(const std::filesystem::path& path,
                                                  Locking locking);

/// Creates the file, or migrates it after making a backup beside it.
std::unique_ptr<SQLite::Database> connect_to_write(const std::filesystem::path& path,
                                                   Locking locking);

/// Makes the folder, and throws unless the file can be written there.
void prepare_to_write(const std::filesystem::path& path);

}  // namespace opscope
