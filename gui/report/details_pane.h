#pragma once

#include <QWidget>
#include <optional>

#include "engine/report/results/details.h"

class QTextBrowser;
class QToolButton;

namespace opscope::gui {

class SamplesPlot;

/// All about one case, or about the run if none is selected.
class DetailsPane : public QWidget {
  Q_OBJECT

 public:
  DetailsPane();

  /// The machine's record stays folded until it is asked for.
  void show_run(const RunInfo& info, const std::vector<Detail>& details);
  /// `timed` is its result with all its samples, if it has a time.
  void show_case(const Run& run, std::size_t position, const std::optional<Result>& timed);

 signals:
  void trend_wanted();

 private:
  QString pictures_html(const ErrorMap& errors) const;
  QString detail_html(const Detail& detail) const;
  void show_text();

  QTextBrowser* text_;
  SamplesPlot* samples_;
  QWidget* buttons_;
  QToolButton* unfold_;
  QString main_html_;
  QString machine_html_;
  QString shown_html_;
  QString command_;
};

}  // namespace opscope::gui
