#include "gui/report/details_pane.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>
#include <QScrollBar>
#include <QTextBrowser>
#include <QVBoxLayout>

#include "engine/wording/labels.h"
#include "gui/charts/error_image.h"
#include "gui/charts/samples_plot.h"
#include "gui/charts/theme.h"
#include "gui/widgets/form_rows.h"

namespace opscope::gui {
namespace {

QString lines_html(const std::string& text) {
  return to_qt(text).toHtmlEscaped().replace('\n', "<br>");
}

}  // namespace

DetailsPane::DetailsPane()
    : text_(new QTextBrowser),
      samples_(new SamplesPlot),
      buttons_(new QWidget),
      unfold_(make_fold_button("machine_record", "Machine record")) {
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
  layout->addWidget(unfold_);
  connect(unfold_, &QToolButton::toggled, this, [this] {
    show_text();
    text_->scrollToAnchor("machine");
  });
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

QString DetailsPane::detail_html(const Detail& detail) const {
  return QString("<p style='margin: 5px 0'><span style='color: %1'>%2</span><br>%3</p>")
      .arg(Theme::of(palette()).shade(0.6).name(), lines_html(detail.label),
           lines_html(detail.text));
}

void DetailsPane::show_run(const RunInfo& info, const std::vector<Detail>& details) {
  main_html_ = "<h4>" + lines_html(run_title(info)) + "</h4>";
  for (const Detail& detail : details) {
    main_html_ += detail_html(detail);
  }
  machine_html_ = "<h4><a name='machine'>Machine record</a></h4>";
  for (const Detail& detail : machine_details(info)) {
    machine_html_ += detail_html(detail);
  }
  samples_->hide();
  buttons_->hide();
  unfold_->show();
  show_text();
}

void DetailsPane::show_case(const Run& run, std::size_t position,
                            const std::optional<Result>& timed) {
  const std::optional<Result>& result = run.results[position];
  main_html_ = "<h4>" + lines_html(run.cases[position].name) + "</h4>";
  for (const Detail& detail : case_details(run, position)) {
    main_html_ += detail_html(detail);
    if (detail.id == "status" && result && result->verdict.errors) {
      main_html_ += pictures_html(*result->verdict.errors);
    }
  }
  command_ = to_qt(repeat_command(run, position));
  main_html_ += detail_html({"Command that repeats it", command_.toStdString()});
  machine_html_.clear();
  unfold_->hide();
  buttons_->show();
  samples_->setVisible(timed.has_value());
  if (timed) {
    samples_->show_samples(*timed);
  }
  show_text();
}

void DetailsPane::show_text() {
  const QString html = main_html_ + (unfold_->isChecked() ? machine_html_ : "");
  if (html != std::exchange(shown_html_, html)) {
    const int scrolled = text_->verticalScrollBar()->value();
    text_->setHtml(html);
    text_->verticalScrollBar()->setValue(scrolled);
  }
}

}  // namespace opscope::gui
