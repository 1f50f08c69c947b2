#pragma once

#include <QStyledItemDelegate>

namespace opscope::gui {

/// Draws an item's summary, if it has one, as a fainter line below its name.
class EntryDelegate : public QStyledItemDelegate {
 public:
  static constexpr int summary_role = Qt::UserRole + 10;

  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

}  // namespace opscope::gui
