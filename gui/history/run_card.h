#pragma once

#include <QStyledItemDelegate>
#include <functional>

#include "engine/app/browsing.h"

namespace opscope::gui {

/// What a list shows of one run, in three lines.
struct RunCard {
  QString title;
  QString date;
  KeyFigure found;
  QString set_up;
  std::vector<Repetition> trend;

  /// `digest` is null until the run has been read.
  static RunCard of(const RunInfo& run, const RunDigest* digest);
  /// All of it, for a tooltip, a screen reader and the clipboard.
  std::string text() const;
};

class RunCardDelegate : public QStyledItemDelegate {
 public:
  RunCardDelegate(QObject* parent, std::function<RunCard(int row)> card_of)
      : QStyledItemDelegate(parent), card_of_(std::move(card_of)) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

 private:
  std::function<RunCard(int row)> card_of_;
};

}  // namespace opscope::gui
