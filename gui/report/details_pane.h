#pragma once

#include <QWidget>
#include <optional>

#include "engine/report/results/details.h"

class QTextBrowser;
class QToolButton;

namespace opscope::gui {

class FigureRow;

/// All about one case, or about the run if none is selected.
class DetailsPane : public QWidget {
  Q_OBJECT

 public:
  DetailsPane();

  /// The machine's record stays folded until it is asked for.
  void show_run(const RunInfo& info, const std::vector<Detail>& details);
  /// So does all but the outline of a case.
  void show_case(const Run& run, std::size_t position);

 signals:
  void chart_wanted(const std::string& id);

 private:
  QString pictures_html(const ErrorMap& errors) const;
  QString detail_html(const Detail& detail) const;
  QString table_html(const std::vector<Detail>& details) const;
  void show_text();

  FigureRow* figures_;
  QTextBrowser* text_;
  QWidget* buttons_;
  QToolButton* unfold_;
  QToolButton* all_;
  QString folded_html_;
  QString unfolded_html_;
  QString shown_html_;
  QString command_;
};

}  // namespace opscope::gui
