#pragma once

#include <QTimer>
#include <QWidget>
#include <vector>

#include "engine/model/run.h"

class QComboBox;
class QDateEdit;
class QLabel;
class QLineEdit;

namespace opscope::gui {

class TableView;

/// The stored runs under their filters. Several can be selected.
class RunList : public QWidget {
  Q_OBJECT

 public:
  explicit RunList(const char* table_name);

  /// The selected runs stay so.
  void set_runs(std::vector<RunInfo> runs);
  const std::vector<RunInfo>& shown() const { return shown_; }
  /// Newest first.
  std::vector<RunInfo> selected() const;
  /// Clears the filters if they hide one of them.
  void select(const std::vector<std::int64_t>& ids);
  TableView& table() { return *table_; }

 signals:
  void selection_changed();

 private:
  void apply_filters();
  void select_shown(const std::vector<std::int64_t>& ids);

  QLineEdit* search_;
  QComboBox* preset_;
  QComboBox* device_;
  QDateEdit* since_;
  QDateEdit* until_;
  QLabel* count_;
  TableView* table_;
  QTimer typing_;
  std::vector<RunInfo> all_;
  std::vector<RunInfo> shown_;
};

std::vector<std::int64_t> ids_of(const std::vector<RunInfo>& runs);

}  // namespace opscope::gui
