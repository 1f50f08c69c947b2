#include "gui/report/answer_view.h"

#include <QScrollBar>
#include <QTextBrowser>

#include "engine/base/text.h"
#include "gui/widgets/figure_row.h"
#include "gui/widgets/form_rows.h"

namespace opscope::gui {

AnswerView::AnswerView(QLayout* beside)
    : figures_(new FigureRow("figures", 2)),
      line_(new FittingLabel("advice", 1)),
      retake_(
          make_button("retake", "", this, &AnswerView::retake_wanted,
                      "The disturbed cases. Their new results replace the old ones, in this run")),
      more_(make_fold_button("more", "&More")),
      text_(named("answer", new QTextBrowser)) {
  more_->setToolTip("All findings and advice, and the run's details");
  retake_->hide();
  text_->hide();
  text_->setAccessibleName("Summary");
  text_->setOpenLinks(false);
  text_->setTabChangesFocus(true);
  text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  text_->setFixedHeight(8 * fontMetrics().lineSpacing());
  line_->setIndent(2);
  QWidget* const lead =
      make_pane(make_column({figures_, make_row({{line_, 1}, retake_, more_}, 4)}, 0));
  set_layout(this, make_column({make_row({{lead, 1}, beside}), text_}, 2));
  connect(more_, &QToolButton::toggled, text_, &QWidget::setVisible);
  connect(more_, &QToolButton::toggled, this, &AnswerView::unfolded);
  connect(text_, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
    link.path() == "algorithms" ? emit algorithms_wanted() : emit neighbours_wanted();
  });
}

void AnswerView::show_answer(const Answer& answer, const std::string& layers_to_try,
                             std::size_t disturbed) {
  figures_->show_figures(answer.figures);
  const bool has_bad_news = !answer.figures.empty() && answer.figures[0].alarms;
  if (!answer.advice.empty() && !has_bad_news) {
    line_->set_words(answer.advice[0]);
  } else if (!layers_to_try.empty() && !has_bad_news && disturbed == 0) {
    line_->set_words("Look first at " + layers_to_try + ": Try neighbours, or Explore algorithms.");
  } else {
    line_->set_words(answer.findings.empty() ? "" : answer.findings[0]);
  }
  retake_->setText(QString("Measure %1 again").arg(disturbed));
  retake_->setVisible(disturbed > 0);

  const auto escaped = [](const std::string& text) { return to_qt(text).toHtmlEscaped(); };
  QString sentences;
  for (const std::string& advice : answer.advice) {
    sentences += "<b>Advice:</b> " + escaped(advice) + "<br>";
  }
  for (const std::string& sentence : answer.findings) {
    sentences += escaped(sentence) + "<br>";
  }
  const QString offer = escaped(layers_to_try);
  if (sentences != sentences_ || offer != offer_) {
    sentences_ = sentences;
    offer_ = offer;
    redraw();
  }
}

bool AnswerView::is_unfolded() const {
  return more_->isChecked();
}

void AnswerView::set_busy(bool busy) {
  retake_->setEnabled(!busy);
}

void AnswerView::redraw() {
  // Qt's own colour for links cannot be read on a dark background.
  const bool is_dark = palette().color(QPalette::Base).lightness() < 128;
  const QString link =
      QString(
          "For %2, <a href='neighbours' style='color: %1'>try other channels, layouts and "
          "dtypes</a>, or <a href='algorithms' style='color: %1'>the library's algorithms</a>.")
          .arg(is_dark ? "#8AB4F8" : "#0B57D0", offer_);
  const int scrolled = text_->verticalScrollBar()->value();
  text_->setHtml("<p>" + sentences_ + (offer_.isEmpty() ? "" : link) + "</p>");
  text_->verticalScrollBar()->setValue(scrolled);
}

void AnswerView::changeEvent(QEvent* event) {
  QWidget::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    redraw();
  }
}

}  // namespace opscope::gui
