#include "gui/report/details_pane.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QScrollBar>
#include <QTextBrowser>
#include <algorithm>

#include "engine/render/drawing/series_styles.h"
#include "engine/wording/labels.h"
#include "gui/charts/samples_plot.h"
#include "gui/charts/theme.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {
namespace {

constexpr const char* error_image_key = "Red is mostly wrong, orange partly wrong, and grey right.";

/// At most `width` pixels wide.
QImage error_image(const ErrorPicture& picture, const Theme& theme, int width) {
  const auto rows = static_cast<int>(picture.rows.size());
  const auto columns = static_cast<int>(rows == 0 ? 0 : picture.rows.front().size());
  if (columns == 0) {
    return {};
  }
  const std::map<char, QColor> colours{{ErrorPicture::right, theme.shade(0.15)},
                                       {ErrorPicture::partly_wrong, QColor(0xE69F00)},
                                       {ErrorPicture::mostly_wrong, QColor(alarm_colour)}};
  QImage image(columns, rows, QImage::Format_RGB32);
  image.fill(theme.background);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; const char letter : picture.rows[y].substr(0, columns)) {
      image.setPixelColor(x++, y, colours.contains(letter) ? colours.at(letter) : theme.background);
    }
  }
  constexpr int largest_cell_px = 16;
  const int across = std::clamp(width / columns, 1, largest_cell_px);
  const int down = std::clamp(width / 2 / rows, across / 2 + 1, largest_cell_px);
  return image.scaled(columns * across, rows * down);
}

QString lines_html(const std::string& text) {
  return to_qt(text).toHtmlEscaped().replace('\n', "<br>");
}

}  // namespace

DetailsPane::DetailsPane()
    : text_(named("details", new QTextBrowser)),
      samples_(new SamplesPlot),
      unfold_(make_fold_button("machine_record", "Machine record")) {
  text_->setAccessibleName("Details");
  text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  const auto copy = [this] { QGuiApplication::clipboard()->setText(command_); };
  buttons_ = make_pane(make_row({make_button("", "Copy command", this, copy,
                                             "Copy the command line that measures this case again"),
                                 make_button("trend", "Trend", this, &DetailsPane::trend_wanted,
                                             "Chart this case over all its runs")}));
  setMinimumWidth(200);
  set_layout(this, make_column({text_, samples_, buttons_, unfold_}));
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
  command_ = to_qt(repeat_command(run, std::array{position}));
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
