#include "gui/widgets/figure_row.h"

#include "engine/base/text.h"
#include "engine/render/drawing/series_styles.h"
#include "engine/render/drawing/text_width.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// A long value, such as a tuned combination, would crowd out the others if it were large too.
QFont font_for(const QString& value, QFont usual) {
  constexpr int most_large_letters = 20;
  usual.setPointSizeF((value.size() > most_large_letters ? 1 : 1.65) * usual.pointSizeF());
  usual.setBold(true);
  return usual;
}

}  // namespace

FittingLabel::FittingLabel(const char* object_name, int lines) : lines_(lines) {
  setObjectName(object_name);
  setTextFormat(Qt::PlainText);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  if (lines > 1) {
    setAlignment(Qt::AlignTop);
    setFixedHeight(lines * fontMetrics().lineSpacing());
  }
}

void FittingLabel::set_words(std::string words) {
  words_ = printable(std::move(words));
  setToolTip(as_tooltip(to_qt(words_)));
  fit();
}

void FittingLabel::fit() {
  setText(lines_ == 1
              ? fontMetrics().elidedText(to_qt(words_), Qt::ElideRight, width())
              : to_qt(join(wrapped(words_, width(), QFontInfo(font()).pixelSize(), false, lines_),
                           "\n")));
}

void FittingLabel::resizeEvent(QResizeEvent* /*event*/) {
  fit();
}

FigureRow::FigureRow(const char* object_name, int label_lines) : label_lines_(label_lines) {
  setObjectName(object_name);
  QHBoxLayout* const row = make_row({}, 14);
  for (std::size_t i = 0; i < most_figures; ++i) {
    auto* const value = new FittingLabel("figure", 1);
    auto* const label = new FittingLabel("figure_label", label_lines);
    value->setFixedHeight(QFontMetrics(font_for("", font())).height());
    places_.push_back({make_pane(make_column({value, label}, 0)), value, label});
    row->addWidget(places_.back().pane);
  }
  set_layout(this, row, {2, 0, 0, 0});
}

void FigureRow::show_figures(std::span<const KeyFigure> figures) {
  for (std::size_t i = 0; const auto& [pane, value, label] : places_) {
    const KeyFigure figure = i < figures.size() ? figures[i] : KeyFigure();
    value->setFont(font_for(to_qt(figure.value), font()));
    value->set_words(figure.value);
    label->set_words(figure.label);
    value->setStyleSheet(figure.alarms ? "QLabel { color: " + QColor(alarm_colour).name() + " }"
                                       : "");
    const int needed = std::max(
        value->fontMetrics().horizontalAdvance(to_qt(figure.value)) + 4,
        std::min(label->fontMetrics().horizontalAdvance(to_qt(figure.label)) / label_lines_ + 20,
                 320));
    static_cast<QHBoxLayout*>(layout())->setStretchFactor(pane, needed);
    pane->setVisible(i == 0 || i < figures.size());
    ++i;
  }
}

}  // namespace opscope::gui
