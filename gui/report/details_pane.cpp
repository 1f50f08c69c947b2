#include "gui/report/details_pane.h"

#include <QBuffer>
#include <QClipboard>
#include <QGuiApplication>
#include <QScrollBar>
#include <QTextBrowser>
#include <algorithm>

#include <QPainter>
#include "engine/render/drawing/series_styles.h"
#include "engine/wording/labels.h"
#include "gui/charts/theme.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/figure_row.h"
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
  constexpr int rim_px = 4;
  const int across = std::clamp(width / columns, 1, largest_cell_px);
  const int down = std::clamp(width / 4 / rows, 1, largest_cell_px);
  QImage framed(columns * across + 2 * rim_px, rows * down + 2 * rim_px, QImage::Format_RGB32);
  framed.fill(theme.background);
  QPainter painter(&framed);
  painter.drawImage(QRect(rim_px, rim_px, columns * across, rows * down), image);
  // A wrong cell is never a hairline.
  const QMargins more =
      QMargins(1, 0, 1, 0) * (across < 8 ? 3 : 0) + QMargins(0, 1, 0, 1) * (down < 8 ? 3 : 0);
  for (const char kind : {ErrorPicture::partly_wrong, ErrorPicture::mostly_wrong}) {
    for (int cell = 0; cell < rows * columns; ++cell) {
      if (const QPoint at(cell % columns, cell / columns);
          image.pixelColor(at) == colours.at(kind)) {
        painter.fillRect(
            QRect(rim_px + at.x() * across, rim_px + at.y() * down, across, down) + more,
            colours.at(kind));
      }
    }
  }
  return framed;
}

QString lines_html(const std::string& text) {
  return to_qt(text).toHtmlEscaped().replace('\n', "<br>");
}

}  // namespace

DetailsPane::DetailsPane()
    : figures_(new FigureRow("case_figures", 1)),
      text_(named("details", new QTextBrowser)),
      unfold_(make_fold_button("machine_record", "Machine record")),
      all_(make_fold_button("all_details", "Details")) {
  all_->setToolTip("All details of this case");
  text_->setAccessibleName("Details");
  text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  const auto copy = [this] { QGuiApplication::clipboard()->setText(command_); };
  buttons_ = make_pane(
      make_row({make_button(
                    "show_samples", "Samples", this, [this] { emit chart_wanted("samples"); },
                    "Chart each of its samples"),
                make_button(
                    "trend", "Trend", this, [this] { emit chart_wanted("trend"); },
                    "Chart this case over all its runs"),
                make_button("", "Copy command", this, copy,
                            "Copy the command line that measures this case again"),
                all_},
               2));
  setMinimumWidth(280);
  set_layout(this, make_column({figures_, {text_, 1}, buttons_, unfold_}, 2));
  connect(all_, &QToolButton::toggled, this, &DetailsPane::show_text);
  connect(unfold_, &QToolButton::toggled, this, [this] {
    show_text();
    text_->scrollToAnchor("machine");
  });
}

QString DetailsPane::pictures_html(const ErrorMap& errors) const {
  constexpr int width_px = 256;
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
  return QString("<tr><td width='28%' style='color: %1'>%2</td><td>%3</td></tr>")
      .arg(Theme::of(palette()).shade(0.6).name(), lines_html(detail.label),
           lines_html(detail.text));
}

QString DetailsPane::table_html(const std::vector<Detail>& details) const {
  QString html = "<table width='100%' cellpadding='1'>";
  for (const Detail& detail : details) {
    html += detail_html(detail);
  }
  return html + "</table>";
}

void DetailsPane::show_run(const RunInfo& info, const std::vector<Detail>& details) {
  folded_html_ = "<b>" + lines_html(run_title(info)) + "</b>" + table_html(details);
  unfolded_html_ = folded_html_ + "<h4><a name='machine'>Machine record</a></h4>" +
                   table_html(machine_details(info));
  figures_->hide();
  buttons_->hide();
  unfold_->show();
  show_text();
}

void DetailsPane::show_case(const Run& run, std::size_t position) {
  const std::optional<Result>& result = run.results[position];
  const bool has_pictures = result && result->verdict.errors;
  command_ = to_qt(repeat_command(run, std::array{position}));
  std::vector<Detail> details = case_details(run, position);
  details.push_back({"Command", command_.toStdString()});
  const QString head = "<b>" + lines_html(run.cases[position].name) + "</b>" +
                       (has_pictures ? pictures_html(*result->verdict.errors) : "");
  folded_html_ = head + table_html(case_outline(run, position));
  unfolded_html_ = head + table_html(details);
  figures_->show_figures(case_figures(run, position));
  figures_->setVisible(!has_pictures);
  unfold_->hide();
  buttons_->show();
  show_text();
}

void DetailsPane::show_text() {
  const QString html =
      (unfold_->isHidden() ? all_ : unfold_)->isChecked() ? unfolded_html_ : folded_html_;
  if (html != std::exchange(shown_html_, html)) {
    const int scrolled = text_->verticalScrollBar()->value();
    text_->setHtml(html);
    text_->verticalScrollBar()->setValue(scrolled);
  }
}

}  // namespace opscope::gui
