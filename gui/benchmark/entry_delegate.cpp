#include "gui/benchmark/entry_delegate.h"

#include <QPainter>

namespace opscope::gui {

void EntryDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                          const QModelIndex& index) const {
  const QString summary = index.data(summary_role).toString();
  if (summary.isEmpty()) {
    QStyledItemDelegate::paint(painter, option, index);
    return;
  }
  QStyleOptionViewItem own = option;
  initStyleOption(&own, index);
  const QStyle& style = *own.widget->style();
  const QRect area =
      style.subElementRect(QStyle::SE_ItemViewItemText, &own, own.widget).adjusted(3, 2, 0, -2);
  const QString name = std::exchange(own.text, {});
  style.drawControl(QStyle::CE_ItemViewItem, &own, painter, own.widget);
  const auto draw = [&](const QString& text, Qt::Alignment alignment) {
    painter->drawText(area, static_cast<int>(alignment),
                      own.fontMetrics.elidedText(text, Qt::ElideRight, area.width()));
  };
  painter->save();
  painter->setPen(own.palette.color(QPalette::Text));
  draw(name, Qt::AlignTop);
  painter->setOpacity(0.6);
  draw(summary, Qt::AlignBottom);
  painter->restore();
}

QSize EntryDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
  const int lines = index.data(summary_role).toString().isEmpty() ? 1 : 2;
  return {1, lines * option.fontMetrics.height() + 4};
}

}  // namespace opscope::gui
