#pragma once

#include <QAbstractTableModel>

#include "engine/report/table.h"

namespace opscope::gui {

/// Shows one of the engine's tables.
class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  /// A figure's number, else its text.
  static constexpr int sort_role = Qt::UserRole;

  using QAbstractTableModel::QAbstractTableModel;

  /// A table of the same size only updates the rows that differ, so selection and scrolling stay.
  void set_table(Table table);

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  Table table_;
};

}  // namespace opscope::gui
