#pragma once

#include <QTextBrowser>

#include "engine/document/prose.h"

namespace opscope::gui {

/// The sentences that a report opens with.
class AnswerView : public QTextBrowser {
  Q_OBJECT

 public:
  AnswerView();

  /// `layers_to_try` names the cases whose neighbours and algorithms it offers. It may be empty.
  void show_answer(const Answer& answer, const std::string& layers_to_try);

 signals:
  void neighbours_wanted();
  void algorithms_wanted();

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void redraw();

  QString sentences_;
  QString offer_;
};

}  // namespace opscope::gui
