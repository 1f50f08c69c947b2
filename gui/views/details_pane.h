#pragma once

#include <QWidget>
#include <optional>

#include "engine/model/run.h"

class QPushButton;
class QTextBrowser;

namespace opscope::gui {

class SamplesPlot;

/// All about one case, or about the run if none is selected.
class DetailsPane : public QWidget {
  Q_OBJECT

 public:
  DetailsPane();

  void show_details(const Run& run, std::optional<std::size_t> position);

 signals:
  void trend_wanted();

 private:
  QString pictures_html(const ErrorMap& errors) const;

  QTextBrowser* text_;
  SamplesPlot* samples_;
  QWidget* buttons_;
  QString html_;
  QString command_;
};

}  // namespace opscope::gui
