#pragma once

#include <QTimer>
#include <QWidget>

#include "engine/document/arrangement.h"

class QComboBox;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace opscope::gui {

/// The controls that filter, group, sort and cut the cases of a chart and its table.
class ArrangementBar : public QWidget {
  Q_OBJECT

 public:
  ArrangementBar();

  const Arrangement& arrangement() const { return arrangement_; }
  /// Without a signal. The columns of the listing's table are offered for sorting.
  void show_listing(const Listing& listing, bool replaces_choices);
  void sort_by(const std::string& id, bool descending);
  /// Shows the cases of one group. An empty name goes back to all groups.
  void open_group(const std::string& name);

 signals:
  void changed();

 private:
  Arrangement arrangement_;
  QLineEdit* words_;
  QComboBox* sorting_;
  QSpinBox* top_;
  QComboBox* grouping_;
  QPushButton* back_;
  QTimer typing_;
};

}  // namespace opscope::gui
