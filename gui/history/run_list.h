#pragma once

#include <QTimer>
#include <QWidget>
#include <vector>

#include <atomic>
#include <set>
#include "engine/app/browsing.h"
#include "engine/model/run.h"
#include "gui/widgets/task_queue.h"

class QComboBox;
class QDateEdit;
class QLabel;
class QLineEdit;

namespace opscope::gui {

class TableView;

/// The stored runs under their filters, each with what it found. Several can be selected. It reads
/// the history on another thread.
class RunList : public QWidget {
  Q_OBJECT

 public:
  /// Gives the ids of the runs to select. It is called on that thread, and may throw an InputError.
  using Chooser = std::function<std::vector<std::int64_t>(std::span<const RunInfo>, History&)>;

  /// `first_choice` is for a list in which nothing is selected. It may be empty.
  RunList(const char* table_name, std::filesystem::path history, Chooser first_choice = {});

  /// Without a `choice`, the selected runs stay so. Ends with `selection_changed`.
  void reload(Chooser choice = {});
  /// Waits for that, and for what the runs in view have found. For a script or a test.
  void finish() { tasks_.finish(); }
  bool is_working() const { return !tasks_.is_idle(); }
  /// During a run it reads no more than it must.
  void set_busy(bool busy);
  const std::vector<RunInfo>& all() const { return all_; }
  /// Null until the run has been in view.
  const RunDigest* digest_of(const RunInfo& run) const;
  const std::vector<RunInfo>& shown() const { return shown_; }
  /// Newest first.
  std::vector<RunInfo> selected() const;
  /// Clears the filters if they hide one of them.
  void select(const std::vector<std::int64_t>& ids);
  TableView& table() { return *table_; }

 signals:
  /// Before the selection follows.
  void listed();
  void selection_changed();
  void failed(const QString& message);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void set_runs(std::vector<RunInfo> runs);
  void show_cards();
  void read_digests();
  void apply_filters();
  void select_shown(const std::vector<std::int64_t>& ids);

  std::filesystem::path history_;
  Chooser first_choice_;
  Chooser choice_;  ///< Until a listing has made it.
  QLineEdit* search_;
  QComboBox* preset_;
  QComboBox* device_;
  QComboBox* order_;
  QDateEdit* since_;
  QDateEdit* until_;
  QLabel* count_;
  TableView* table_;
  QTimer typing_;
  std::vector<RunInfo> all_;
  std::vector<RunInfo> shown_;
  std::map<std::string, RunDigest> digests_;  ///< By uuid, like the next.
  std::set<std::string> asked_;               ///< Since the last listing.
  Repetitions repetitions_;                   ///< Only for the other thread.
  std::atomic<bool> busy_ = false;
  TaskQueue tasks_;
};

std::vector<std::int64_t> ids_of(const std::vector<RunInfo>& runs);

}  // namespace opscope::gui
