#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/model/past_results.h"
#include "engine/model/run.h"

namespace SQLite {
class Database;
}

namespace opscope {

class FolderLock;

/// What a stored case came to, without its samples.
struct CaseTime {
  std::string key;
  std::optional<double> us;
  bool is_disturbed = false;
  bool has_failed = false;
};

/// opscope/history.db in the user's XDG data folder.
std::filesystem::path default_history_path();

/// One connection to a history file, for one thread. Any number of processes may have it open,
/// also on several machines: in a network folder they take turns, and connect anew for each call.
/// Every failure is an InputError that names the file.
class History {
 public:
  /// To read, a missing file is an empty history, and stays missing. To write, it is created.
  enum class Access : std::uint8_t { read, write };
  /// The samples are most of a run's size. Showing a run needs only each round's median.
  enum class Samples : std::uint8_t { all, medians };

  History(std::filesystem::path path, Access access);
  ~History();

  /// The last to be started comes first.
  std::vector<RunInfo> list();
  /// `name` is an id, a label (its newest run), "latest" or "baseline".
  std::int64_t find(std::string_view name);
  Run load(std::int64_t id, Samples samples = Samples::all);
  /// Far quicker than loading the run.
  std::vector<CaseTime> case_times(std::int64_t id);
  /// With all their samples. Empty if it has no such result.
  std::vector<Round> rounds_of(const std::string& uuid, std::size_t position);
  /// Every result of the case with this key, oldest first.
  std::vector<TrendPoint> trend(const std::string& key);
  /// The runs that have a network of this name, oldest first, but no sides of an A/B comparison.
  std::vector<std::int64_t> runs_of_network(const std::string& name);
  /// The names for which that finds a run, those that were measured last first.
  std::vector<std::string> network_names();
  /// For each run after the first: what the first one's set-up has done in other runs than that.
  std::vector<Precedents> precedents(std::span<const Run> compared);

  /// Stores the run with its cases, and sets its id. Unless `end_run` follows, it reads as
  /// `interrupted` once this object or its process is gone.
  void begin_run(Run& run);
  /// In place of `begin_run`, for a stored run that nobody is measuring.
  Run reopen_run(std::int64_t id);
  /// Commits the run's result at `position`, in place of an earlier one.
  void save_result(const Run& run, std::size_t position);
  void end_run(const RunInfo& info);

  void rename(std::int64_t id, const std::string& label);
  void set_notes(std::int64_t id, const std::string& notes);
  /// There is at most one baseline. 0 leaves none.
  void pin_baseline(std::int64_t id);
  /// All or none. A run that is being measured is refused.
  void remove(std::span<const std::int64_t> ids);
  /// Takes in a run from another history, in one transaction.
  ImportOutcome import(Run run);

 private:
  template <class Action>
  auto guarded(std::string_view doing, const Action& action);
  template <class Action>
  void write(const Action& action);
  /// A network folder's locks are in here. On a local disk there is no such folder.
  std::filesystem::path locks_folder() const;
  bool takes_turns() const;
  void claim_run(std::int64_t id);
  bool is_claimed(std::int64_t id) const;
  void require_idle(std::int64_t id) const;
  void settle_state(RunInfo& info);
  ImportOutcome import_into(std::int64_t id, Run& run);

  std::filesystem::path path_;
  Access access_;
  std::unique_ptr<SQLite::Database> database_;
  const FolderLock* turn_ = nullptr;  ///< During a call, if it takes turns.
  std::shared_ptr<void> claim_;       ///< On the run that it is measuring.
};

/// Copies the runs of the history `source` into `target`, oldest first, and leaves `source` as it
/// is. Each run arrives whole or not at all, so after a stop or a failure it can be done again.
ImportSummary import_history(const std::filesystem::path& source,
                             const std::filesystem::path& target, const std::stop_token& stop = {});

/// "2 runs added, 1 known already".
std::string describe_import(const ImportSummary& runs);

}  // namespace opscope
