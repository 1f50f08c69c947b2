#include "gui/views/table_view.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QProxyStyle>
#include <algorithm>

namespace opscope::gui {
namespace {

/// Keeps a figure apart from the text in the next column.
class PaddedStyle : public QProxyStyle {
 public:
  PaddedStyle() : QProxyStyle(QApplication::style()->name()) {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    const bool is_margin = metric == PM_FocusFrameHMargin || metric == PM_HeaderMargin;
    return is_margin ? 5 : QProxyStyle::pixelMetric(metric, option, widget);
  }
};

}  // namespace

TableView::TableView(const char* object_name) {
  setObjectName(object_name);
  auto* const padded = new PaddedStyle;
  padded->setParent(this);
  setStyle(padded);
  horizontalHeader()->setStyle(padded);
  setTextElideMode(Qt::ElideMiddle);
  sorted_.setSourceModel(&model_);
  sorted_.setSortRole(TableModel::sort_role);
  setModel(&sorted_);
  setSelectionBehavior(SelectRows);
  setSelectionMode(ExtendedSelection);
  setHorizontalScrollMode(ScrollPerPixel);
  setAlternatingRowColors(true);
  setShowGrid(false);
  setWordWrap(false);
  setTabKeyNavigation(false);
  verticalHeader()->hide();
  verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
  horizontalHeader()->setHighlightSections(false);
  horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
  horizontalHeader()->setResizeContentsPrecision(30);
  setSortingEnabled(true);
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &TableView::selection_changed);
}

void TableView::set_table(Table table) {
  const bool other_rows = table.rows.empty() || std::ssize(table.rows) != model_.rowCount({});
  const std::optional<std::size_t> selected = selected_row();
  model_.set_table(std::move(table));
  if (!other_rows && selected != selected_row()) {
    select_row(selected);  // A new column has reset the model.
  }
  // While results stream in, columns only grow, so that they do not jitter.
  horizontalHeader()->setStretchLastSection(false);
  const int widest = 42 * fontMetrics().averageCharWidth();
  for (int column = 0; column < model_.columnCount({}); ++column) {
    const int title = horizontalHeader()->fontMetrics().horizontalAdvance(
        model_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
    const int needed = std::min(std::max(sizeHintForColumn(column) + 1, title + 14), widest);
    const bool is_last = column + 1 == model_.columnCount({});
    setColumnWidth(column, other_rows || is_last ? needed : std::max(needed, columnWidth(column)));
  }
  horizontalHeader()->setStretchLastSection(true);
}

std::optional<std::size_t> TableView::selected_row() const {
  const std::vector<std::size_t> rows = selected_rows();
  return rows.empty() ? std::nullopt : std::optional(rows.front());
}

void TableView::select_row(std::optional<std::size_t> row) {
  select_rows(row ? std::vector{*row} : std::vector<std::size_t>());
}

std::vector<std::size_t> TableView::selected_rows() const {
  std::vector<std::size_t> rows;
  for (const QItemSelectionRange& range : selectionModel()->selection()) {
    for (int row = range.top(); row <= range.bottom(); ++row) {
      rows.push_back(sorted_.mapToSource(sorted_.index(row, 0)).row());
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

void TableView::select_rows(const std::vector<std::size_t>& rows) {
  QItemSelection selection;
  for (const std::size_t row : rows) {
    const QModelIndex index = sorted_.mapFromSource(model_.index(static_cast<int>(row), 0));
    selection.select(index, index.siblingAtColumn(model_.columnCount({}) - 1));
  }
  if (!selection.empty()) {
    selectionModel()->setCurrentIndex(selection.front().topLeft(), QItemSelectionModel::NoUpdate);
    scrollTo(currentIndex());
  }
  selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
}

void TableView::copy_rows() const {
  const auto cell = [](const QVariant& value) {
    const QString text = value.toString().simplified();
    return !text.isEmpty() && QString("=+-@\"").contains(text.front()) ? "'" + text : text;
  };
  QStringList lines;
  for (int row = -1; row < sorted_.rowCount(); ++row) {
    QStringList cells;
    for (int column = 0; column < sorted_.columnCount(); ++column) {
      cells << cell(row < 0 ? sorted_.headerData(column, Qt::Horizontal)
                            : sorted_.index(row, column).data());
    }
    if (row < 0 || !selectionModel()->hasSelection() || selectionModel()->isRowSelected(row)) {
      lines << cells.join('\t');
    }
  }
  QGuiApplication::clipboard()->setText(lines.join('\n') + '\n');
}

void TableView::keyPressEvent(QKeyEvent* event) {
  if (event->matches(QKeySequence::Copy)) {
    copy_rows();
  } else if (event->matches(QKeySequence::Cancel) && selectionModel()->hasSelection()) {
    clearSelection();
  } else {
    QTableView::keyPressEvent(event);
  }
}

}  // namespace opscope::gui
