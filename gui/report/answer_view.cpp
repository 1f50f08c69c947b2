#include "gui/report/answer_view.h"

#include <QEvent>
#include <QScrollBar>

#include "engine/base/text.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

AnswerView::AnswerView() {
  setObjectName("answer");
  setAccessibleName("Summary");
  setOpenLinks(false);
  setTabChangesFocus(true);
  setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  setMinimumHeight(2 * fontMetrics().lineSpacing());
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
    link.path() == "algorithms" ? emit algorithms_wanted() : emit neighbours_wanted();
  });
}

void AnswerView::show_answer(const Answer& answer, const std::string& layers_to_try) {
  const auto escaped = [](const std::string& text) { return to_qt(text).toHtmlEscaped(); };
  QString sentences;
  for (const std::string& sentence : answer.findings) {
    sentences += sentences.isEmpty() ? "<b>" + escaped(sentence) + "</b>" : ' ' + escaped(sentence);
  }
  if (!answer.advice.empty()) {
    sentences += "<br><b>Advice:</b> " + escaped(join(answer.advice, " "));
  }
  const QString offer = escaped(layers_to_try);
  if (sentences != sentences_ || offer != offer_) {
    sentences_ = sentences;
    offer_ = offer;
    redraw();
  }
}

void AnswerView::redraw() {
  // Qt's own colour for links cannot be read on a dark background.
  const bool is_dark = palette().color(QPalette::Base).lightness() < 128;
  const QString link =
      QString(
          "<br>For %2, <a href='neighbours' style='color: %1'>try other channels, layouts and "
          "dtypes</a>, or <a href='algorithms' style='color: %1'>the library's algorithms</a>.")
          .arg(is_dark ? "#8AB4F8" : "#0B57D0", offer_);
  const int scrolled = verticalScrollBar()->value();
  setHtml("<p>" + sentences_ + (offer_.isEmpty() ? "" : link) + "</p>");
  verticalScrollBar()->setValue(scrolled);
}

void AnswerView::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    redraw();
  }
}

}  // namespace opscope::gui
