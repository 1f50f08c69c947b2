#pragma once

#include <QAbstractTableModel>
#include <QTableView>
#include <memory>
#include <optional>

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

/// A sortable table whose rows can be selected. Rows are numbered as in the engine's table.
class TableView : public QTableView {
  Q_OBJECT

 public:
  explicit TableView(const char* object_name);

  /// All of it, which the view then sorts itself.
  void set_table(Table table);
  /// Only these rows, in this order. A click on a title then emits `sort_wanted`.
  void set_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order);
  /// Marks the column with this title, if there is one, as the one that it is sorted by.
  void show_sorting(const std::string& id, bool descending);
  /// New rows do this too, but shrink no column while their number stays the same.
  void fit_columns(bool may_shrink);

  std::optional<std::size_t> selected_row() const;
  void select_row(std::optional<std::size_t> row);
  /// In the engine's order.
  std::vector<std::size_t> selected_rows() const;
  void select_rows(const std::vector<std::size_t>& rows);

  /// The selected rows, or else all, with their titles, for a spreadsheet.
  void copy_rows() const;

 signals:
  void selection_changed();
  void sort_wanted(const std::string& id, bool descending);
  /// By a double click, or Enter.
  void row_opened(std::size_t row);

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  void show_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order);
  void show_sorted(std::shared_ptr<const Table> table);
  void sort_by_column(int column);
  QItemSelection selection_of_rows(const std::vector<std::size_t>& rows) const;

  TableModel model_;
  bool sorts_itself_ = true;
  std::string sorted_by_;
  bool descending_ = false;
};

}  // namespace opscope::gui
