#pragma once

#include <QAbstractTableModel>
#include <memory>

#include "engine/document/table.h"

namespace opscope::gui {

/// Shows some rows of one of the engine's tables, in a given order.
class TableModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  using QAbstractTableModel::QAbstractTableModel;

  /// With as many rows and columns as before, the view keeps its scrolling.
  void set_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order);
  const std::shared_ptr<const Table>& table() const { return table_; }
  const std::vector<std::size_t>& order() const { return order_; }

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  std::shared_ptr<const Table> table_ = std::make_shared<const Table>();
  std::vector<std::size_t> order_;
};

}  // namespace opscope::gui
