#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <vector>

#include "engine/measure/run.h"

namespace SQLite {  // NOLINT(readability-identifier-naming): the library's name
class Database;
}

namespace opscope {

class RunLock;

/// opscope/history.db in the user's XDG data folder.
std::filesystem::path default_history_path();

/// One connection to a history file, for one thread. Any number of processes may have it open.
/// Every failure is an InputError that names the file.
class History {
 public:
  /// To read, a missing file is an empty history, and stays missing. To write, it is created.
  enum class Access : std::uint8_t { read, write };

  History(std::filesystem::path path, Access access);
  ~History();

  /// Newest first.
  std::vector<RunInfo> list();
  /// `name` is an id, a label (its newest run) or "latest".
  std::int64_t find(std::string_view name);
  Run load(std::int64_t id);

  /// Stores the run with its cases, and sets its id. Unless `end_run` follows, it reads as
  /// `interrupted` once this object or its process is gone.
  void begin_run(Run& run);
  /// Commits the run's result at `position`, in place of an earlier one.
  void save_result(const Run& run, std::size_t position);
  void end_run(const RunInfo& info);

 private:
  template <class Action>
  auto guarded(std::string_view doing, const Action& action);
  void settle_state(RunInfo& info);

  std::filesystem::path path_;
  std::unique_ptr<SQLite::Database> database_;
  std::unique_ptr<RunLock> lock_;
};

}  // namespace opscope
