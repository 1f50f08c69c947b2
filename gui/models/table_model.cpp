#include "gui/models/table_model.h"

#include <QColor>
#include <limits>

#include "engine/report/palette.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

QVariant alignment(const Column& column) {
  return static_cast<int>(Qt::AlignVCenter | (column.numeric ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

void TableModel::set_table(Table table) {
  if (table.rows.size() != table_.rows.size() || table.columns.size() != table_.columns.size()) {
    beginResetModel();
    table_ = std::move(table);
    endResetModel();
    return;
  }
  for (int row = 0; row < rowCount({}); ++row) {
    if (table_.rows[row] != table.rows[row]) {
      table_.rows[row] = std::move(table.rows[row]);
      emit dataChanged(index(row, 0), index(row, columnCount({}) - 1));
    }
  }
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.rows.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_.columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) {
    return {};
  }
  const Cell& cell = table_.rows[index.row()][index.column()];
  const Column& column = table_.columns[index.column()];
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(cell.text);
    case Qt::ToolTipRole:
      return column.numeric ? QVariant()
                            : as_tooltip(to_qt(cell.help.empty() ? cell.text : cell.help));
    case Qt::ForegroundRole:
      return cell.alarms ? QColor(alarm_colour) : QVariant();
    case Qt::TextAlignmentRole:
      return alignment(column);
    case sort_role:
      return column.numeric ? QVariant(cell.number.value_or(std::numeric_limits<double>::max()))
                            : to_qt(cell.text);
    default:
      return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) {
    return {};
  }
  const Column& column = table_.columns[section];
  switch (role) {
    case Qt::DisplayRole:
      return to_qt(column.title);
    case Qt::ToolTipRole:
      return as_tooltip(to_qt(column.help));
    case Qt::TextAlignmentRole:
      return alignment(column);
    default:
      return {};
  }
}

}  // namespace opscope::gui
