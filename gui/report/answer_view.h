#pragma once

#include <QWidget>

#include "engine/document/prose.h"

class QPushButton;
class QTextBrowser;
class QToolButton;

namespace opscope::gui {

class FigureRow;
class FittingLabel;

/// What a report opens with: a few figures, one line of advice, and the next step. More unfolds all
/// of its sentences.
class AnswerView : public QWidget {
  Q_OBJECT

 public:
  /// `beside` stands to the right of the figures.
  explicit AnswerView(QLayout* beside);

  /// `layers_to_try` names the cases whose neighbours and algorithms it offers. It may be empty.
  void show_answer(const Answer& answer, const std::string& layers_to_try, std::size_t disturbed);
  bool is_unfolded() const;
  /// While a run is going on, no other can start.
  void set_busy(bool busy);

 signals:
  void neighbours_wanted();
  void algorithms_wanted();
  void retake_wanted();
  void unfolded();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void redraw();

  FigureRow* figures_;
  FittingLabel* line_;
  QPushButton* retake_;
  QToolButton* more_;
  QTextBrowser* text_;
  QString sentences_;
  QString offer_;
};

}  // namespace opscope::gui
