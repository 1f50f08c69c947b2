#include "gui/views/details_pane.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>
#include <QScrollBar>
#include <QTextBrowser>
#include <QVBoxLayout>

#include "engine/model/labels.h"
#include "engine/report/details.h"
#include "gui/charts/error_image.h"
#include "gui/charts/samples_plot.h"
#include "gui/charts/theme.h"
#include "gui/text.h"

namespace opscope::gui {

DetailsPane::DetailsPane()
    : text_(new QTextBrowser), samples_(new SamplesPlot), buttons_(new QWidget) {
  text_->setObjectName("details");
  text_->setAccessibleName("Details");
  text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  auto* const copy = new QPushButton("Copy command");
  copy->setToolTip("Copy the command line that measures this case again");
  connect(copy, &QPushButton::clicked, this,
          [this] { QGuiApplication::clipboard()->setText(command_); });
  auto* const trend = new QPushButton("Trend");
  trend->setObjectName("trend");
  trend->setToolTip("Chart this case over all its runs");
  connect(trend, &QPushButton::clicked, this, &DetailsPane::trend_wanted);
  auto* const row = new QHBoxLayout(buttons_);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(copy);
  row->addWidget(trend);

  setMinimumWidth(200);
  auto* const layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(text_);
  layout->addWidget(samples_);
  layout->addWidget(buttons_);
}

QString DetailsPane::pictures_html(const ErrorMap& errors) const {
  constexpr int width_px = 192;
  QString html;
  for (const ErrorPicture& picture : errors.pictures) {
    QBuffer png;
    error_image(picture, Theme::of(palette()), width_px).save(&png, "PNG");
    html += QString("<p style='margin: 5px 0'>%1<br><img src='data:image/png;base64,%2'></p>")
                .arg(to_qt(picture.title).toHtmlEscaped(), png.data().toBase64());
  }
  return html.isEmpty() ? html : html + "<p style='margin: 5px 0'>" + error_image_key + "</p>";
}

void DetailsPane::show_details(const Run& run, std::optional<std::size_t> position) {
  std::vector<Detail> details = position ? case_details(run, *position) : run_details(run);
  if (position) {
    details.push_back({"Command that repeats it", repeat_command(run, *position)});
    command_ = to_qt(details.back().text);
  }
  const auto escaped = [](const std::string& text) {
    return to_qt(text).toHtmlEscaped().replace('\n', "<br>");
  };
  QString html =
      "<h4>" + escaped(position ? run.cases[*position].name : run_title(run.info)) + "</h4>";
  for (const auto& [label, text] : details) {
    html += QString("<p style='margin: 5px 0'><span style='color: %1'>%2</span><br>%3</p>")
                .arg(Theme::of(palette()).shade(0.6).name(), escaped(label), escaped(text));
    if (label == "Status" && position && run.results[*position] &&
        run.results[*position]->verdict.errors) {
      html += pictures_html(*run.results[*position]->verdict.errors);
    }
  }
  if (html == html_) {
    return;
  }
  html_ = html;
  const int scrolled = text_->verticalScrollBar()->value();
  text_->setHtml(html);
  text_->verticalScrollBar()->setValue(scrolled);
  const Result* const timed = run.timed(position);
  samples_->setVisible(timed != nullptr);
  buttons_->setVisible(position.has_value());
  if (timed) {
    samples_->show_samples(*timed);
  }
}

}  // namespace opscope::gui
