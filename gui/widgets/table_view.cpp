#include "gui/widgets/table_view.h"

#include <QApplication>
#include <QClipboard>
#include <QColor>
#include <QHeaderView>
#include <QKeyEvent>
#include <QProxyStyle>
#include <algorithm>
#include <numeric>

#include "engine/base/names.h"
#include "engine/render/drawing/series_styles.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// Keeps a figure apart from the text in the next column.
class PaddedStyle : public QProxyStyle {
 public:
  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    const bool is_margin = metric == PM_FocusFrameHMargin || metric == PM_HeaderMargin;
    return is_margin ? 5 : QProxyStyle::pixelMetric(metric, option, widget);
  }
};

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

TableView::TableView(const char* object_name) {
  setObjectName(object_name);
  auto* const padded = new PaddedStyle;
  padded->setParent(this);
  setStyle(padded);
  horizontalHeader()->setStyle(padded);
  setTextElideMode(Qt::ElideMiddle);
  setModel(&model_);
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
  horizontalHeader()->setSortIndicatorShown(true);
  connect(horizontalHeader(), &QHeaderView::sectionClicked, this, &TableView::sort_by_column);
  connect(this, &QTableView::activated, this,
          [this](const QModelIndex& index) { emit row_opened(model_.order()[index.row()]); });
  connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
          &TableView::selection_changed);
}

void TableView::set_table(Table table) {
  show_sorted(std::make_shared<const Table>(std::move(table)));
}

void TableView::set_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order) {
  sorts_itself_ = false;
  show_rows(std::move(table), std::move(order));
}

void TableView::show_sorted(std::shared_ptr<const Table> table) {
  std::vector<std::size_t> order(table->rows.size());
  std::iota(order.begin(), order.end(), 0);
  if (const std::optional<std::size_t> column = table->column_of(sorted_by_)) {
    table->sort(order, *column, descending_);
  }
  show_rows(std::move(table), std::move(order));
}

void TableView::show_rows(std::shared_ptr<const Table> table, std::vector<std::size_t> order) {
  const bool has_other_rows = order.size() != model_.order().size();
  const std::vector<std::size_t> selected = selected_rows();
  {
    const QSignalBlocker quiet(this);
    model_.set_rows(std::move(table), std::move(order));
    if (selected != selected_rows()) {
      selectionModel()->select(selection_of_rows(selected), QItemSelectionModel::ClearAndSelect);
    }
  }
  show_sorting(sorted_by_, descending_);
  fit_columns(has_other_rows);
  if (selected != selected_rows()) {
    emit selection_changed();
  }
}

void TableView::show_sorting(const std::string& id, bool descending) {
  sorted_by_ = id;
  descending_ = descending;
  const std::optional<std::size_t> column = model_.table()->column_of(id);
  horizontalHeader()->setSortIndicator(column ? static_cast<int>(*column) : -1,
                                       descending ? Qt::DescendingOrder : Qt::AscendingOrder);
}

/// At the first click, the largest figures come first.
void TableView::sort_by_column(int column) {
  const Column clicked = model_.table()->columns[column];
  show_sorting(clicked.id, clicked.id == sorted_by_ ? !descending_ : clicked.numeric && column > 0);
  if (sorts_itself_) {
    show_sorted(model_.table());
  } else {
    emit sort_wanted(sorted_by_, descending_);
  }
}

void TableView::fit_columns(bool may_shrink) {
  // While results stream in, columns only grow, so that they do not jitter.
  horizontalHeader()->setStretchLastSection(false);
  const int columns = model_.columnCount({});
  // A layer's name would push all figures out of view, so it is shortened sooner than other texts.
  const auto widest = [&](int column) {
    const Table& table = *model_.table();
    const bool is_name =
        table.label_column.empty() || table.columns[column].id == table.label_column;
    return (is_name ? 42 : 90) * fontMetrics().averageCharWidth();
  };
  std::vector<int> needs;
  int spare = viewport()->width();
  for (int column = 0; column < columns; ++column) {
    const int title = horizontalHeader()->fontMetrics().horizontalAdvance(
        model_.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
    needs.push_back(std::max(sizeHintForColumn(column) + 1, title + 14));
    spare -= std::min(needs.back(), column + 1 < columns ? widest(column) : title + 14);
  }
  // A long text gets what room the others leave.
  for (int column = 0; column < columns; ++column) {
    const int width = std::min(needs[column], widest(column) + std::max(spare, 0));
    spare -= std::max(width - widest(column), 0);
    setColumnWidth(
        column, may_shrink || column + 1 == columns ? width : std::max(width, columnWidth(column)));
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
      rows.push_back(model_.order()[row]);
    }
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

/// Neighbours share a range, since Qt is slow with many.
QItemSelection TableView::selection_of_rows(const std::vector<std::size_t>& rows) const {
  std::vector<bool> is_wanted(model_.table()->rows.size());
  for (const std::size_t row : rows) {
    if (row < is_wanted.size()) {
      is_wanted[row] = true;
    }
  }
  const std::vector<std::size_t>& order = model_.order();
  QItemSelection selection;
  for (int last = 0; last < std::ssize(order); ++last) {
    if (const int first = last; is_wanted[order[first]]) {
      while (last + 1 < std::ssize(order) && is_wanted[order[last + 1]]) {
        ++last;
      }
      selection.select(model_.index(first, 0), model_.index(last, model_.columnCount({}) - 1));
    }
  }
  return selection;
}

void TableView::select_rows(const std::vector<std::size_t>& rows) {
  const QItemSelection selection = selection_of_rows(rows);
  if (!selection.empty()) {
    selectionModel()->setCurrentIndex(selection.front().topLeft(), QItemSelectionModel::NoUpdate);
    scrollTo(currentIndex());
  }
  if (selection.size() > 1) {
    const QSignalBlocker quiet(this);
    clearSelection();  // Qt would set each new range against each old one.
  }
  selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
}

void TableView::copy_rows() const {
  const Table& table = *model_.table();
  const std::vector<std::size_t> selected = selected_rows();
  std::string text = join(names_of(table.columns, &Column::title), "\t");
  for (const std::size_t row : model_.order()) {
    if (!selected.empty() && !std::ranges::binary_search(selected, row)) {
      continue;
    }
    for (char separator = '\n'; const Cell& cell : table.rows[row]) {
      const std::string_view words = trim(cell.text);
      text += std::exchange(separator, '\t');
      text +=
          !words.empty() && std::string_view("=+-@\"").find(words.front()) != std::string_view::npos
              ? "'"
              : "";
      std::ranges::replace_copy_if(
          words, std::back_inserter(text), [](unsigned char letter) { return letter < ' '; }, ' ');
    }
  }
  QGuiApplication::clipboard()->setText(to_qt(text + '\n'));
}

void TableView::resizeEvent(QResizeEvent* event) {
  QTableView::resizeEvent(event);
  if (event->size().width() != event->oldSize().width()) {
    fit_columns(false);
  }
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
