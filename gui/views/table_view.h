#pragma once

#include <QSortFilterProxyModel>
#include <QTableView>
#include <optional>

#include "gui/models/table_model.h"

namespace opscope::gui {

/// A sortable table whose rows can be selected. Rows are numbered as in the engine's table.
class TableView : public QTableView {
  Q_OBJECT

 public:
  explicit TableView(const char* object_name);

  void set_table(Table table);
  std::optional<std::size_t> selected_row() const;
  void select_row(std::optional<std::size_t> row);
  /// In the engine's order.
  std::vector<std::size_t> selected_rows() const;
  void select_rows(const std::vector<std::size_t>& rows);

  /// The selected rows, or else all, with their titles, for a spreadsheet.
  void copy_rows() const;

 signals:
  void selection_changed();

 protected:
  void keyPressEvent(QKeyEvent* event) override;

 private:
  TableModel model_;
  QSortFilterProxyModel sorted_;
};

}  // namespace opscope::gui
