#include "gui/history/run_card.h"

#include <fmt/format.h>

#include <QPainter>
#include <cmath>

#include "engine/base/text.h"
#include "engine/render/drawing/scale.h"
#include "engine/render/drawing/series_styles.h"
#include "engine/wording/labels.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// Lower is faster. A disturbed run is a ring. A failure is a red cross, and no line runs through
/// it.
void paint_trend(QPainter& painter, const QRectF& area, const std::vector<Repetition>& trend) {
  constexpr double least_span = 1.25;  // Or noise would look like news.
  const auto time_of = [](const Repetition& one) { return one.us ? one.us : one.rough_us; };
  double low = INFINITY;
  double high = 0;
  for (const Repetition& one : trend) {
    low = std::min(low, time_of(one).value_or(low));
    high = std::max(high, time_of(one).value_or(high));
  }
  const double margin = std::sqrt(std::max(least_span * low / high, 1.0));
  const Scale y{low / margin, high * margin, true, area.bottom(), area.top()};
  const QColor ink = painter.pen().color();
  painter.setRenderHint(QPainter::Antialiasing);
  std::optional<QPointF> last;
  for (double i = 0; const Repetition& one : trend) {
    const double x = area.left() + area.width() * i++ / static_cast<double>(trend.size() - 1);
    const std::optional<QPointF> place =
        time_of(one) ? std::optional(QPointF(x, y(*time_of(one)))) : std::nullopt;
    painter.setPen(one.has_failed ? QColor(alarm_colour) : ink);
    if (place) {
      const double radius = &one == &trend.back() || !one.us ? 2.2 : 0.8;
      painter.setBrush(one.us ? QBrush(ink) : QBrush());
      painter.drawLine(last.value_or(*place), *place);
      painter.drawEllipse(*place, radius, radius);
    } else if (one.has_failed) {
      painter.drawText(QRectF(x - 8, area.top(), 16, area.height()), Qt::AlignCenter, "×");
    } else {
      painter.drawText(QRectF(x - 8, area.top(), 16, area.height()), Qt::AlignCenter, "~");
    }
    last = place;
  }
}

}  // namespace

RunCard RunCard::of(const RunInfo& run, const RunDigest* digest) {
  std::vector<std::string> facts{
      run.state == RunState::finished && !run.pairing && run.shards.empty() ? "" : state_label(run),
      run.is_baseline ? "baseline" : "", digest ? digest->sizes : "", device_label(run),
      run.notes.substr(0, run.notes.find('\n'))};
  std::erase(facts, "");
  return {to_qt(printable(fmt::format("{}  {}{}", run.id,
                                      run.label.empty() ? "" : "“" + run.label + "” ",
                                      digest ? digest->subject : what_was_run(run)))),
          to_qt(local_time(run.started_at)), digest ? digest->found : KeyFigure(),
          to_qt(printable(join(facts, " · "))), digest ? digest->trend : std::vector<Repetition>()};
}

std::string RunCard::text() const {
  return fmt::format("{}\n{}\n{} {}\n{}", title.toStdString(), date.toStdString(), found.value,
                     found.label, set_up.toStdString());
}

void RunCardDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                            const QModelIndex& index) const {
  constexpr int trend_px = 64;
  QStyleOptionViewItem item = option;
  initStyleOption(&item, index);
  item.text.clear();
  item.widget->style()->drawControl(QStyle::CE_ItemViewItem, &item, painter, item.widget);

  const RunCard card = card_of_(index.row());
  const bool is_selected = item.state.testFlag(QStyle::State_Selected);
  const QColor ink = item.palette.color(is_selected ? QPalette::HighlightedText : QPalette::Text);
  const int height = item.fontMetrics.height();
  QRect line(item.rect.left() + 6, item.rect.top() + 3, item.rect.width() - 12, height);
  // Returns the room that is left.
  const auto write = [&](const QString& text, QRect room, bool is_bold, double opacity) {
    QFont font = item.font;
    font.setBold(is_bold);
    const QFontMetrics metrics(font);
    painter->setFont(font);
    painter->setOpacity(opacity);
    painter->drawText(room, Qt::AlignVCenter,
                      metrics.elidedText(text, Qt::ElideRight, room.width()));
    return room.adjusted(metrics.horizontalAdvance(text) + 6, 0, 0, 0);
  };
  painter->save();
  painter->setPen(ink);
  const QString date =
      card.date.mid(card.date.startsWith(QDate::currentDate().toString("yyyy")) ? 5 : 0);
  const int date_px = item.fontMetrics.horizontalAdvance(date) + 2;
  write(date, line.adjusted(line.width() - date_px, 0, 0, 0), false, 0.7);
  write(card.title, line.adjusted(0, 0, -date_px - 6, 0), false, 1);
  const QRectF trend(line.right() - trend_px + 8, line.bottom() + 5, trend_px - 11, 2 * height - 8);
  line.adjust(0, height, card.trend.size() > 1 ? -trend_px : 0, height);
  painter->setPen(card.found.alarms && !is_selected ? QColor(alarm_colour) : ink);
  const QRect rest = write(to_qt(card.found.value), line, true, 1);
  painter->setPen(ink);
  write(to_qt(printable(card.found.label)), rest, false, 1);
  write(card.set_up, line.translated(0, height), false, 0.7);
  if (card.trend.size() > 1) {
    paint_trend(*painter, trend, card.trend);
  }
  painter->restore();
}

QSize RunCardDelegate::sizeHint(const QStyleOptionViewItem& option,
                                const QModelIndex& /*index*/) const {
  return {1, 3 * option.fontMetrics.height() + 6};
}

}  // namespace opscope::gui
