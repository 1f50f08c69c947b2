#include "gui/widgets/table_model.h"

#include <QColor>

#include "engine/render/drawing/series_styles.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

QVariant alignment(const Column& column) {
  return static_cast<int>(Qt::AlignVCenter | (column.numeric ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

void TableModel::set_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order) {
  const bool has_other_size =
      order.size() != order_.size() || table->columns.size() != table_->columns.size();
  if (has_other_size) {
    beginResetModel();
  }
  table_ = std::move(table);
  order_ = std::move(order);
  if (has_other_size) {
    endResetModel();
  } else if (!order_.empty()) {
    emit headerDataChanged(Qt::Horizontal, 0, columnCount({}) - 1);
    emit dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
  }
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(table_->columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) {
    return {};
  }
  const Cell& cell = table_->rows[order_[index.row()]][index.column()];
  const Column& column = table_->columns[index.column()];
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
    default:
      return {};
  }
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) {
    return {};
  }
  const Column& column = table_->columns[section];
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
