#pragma once

#include <QLabel>
#include <span>

#include "engine/document/prose.h"

namespace opscope::gui {

/// Plain text in so many lines, shortened to its width. The tooltip has all of it.
class FittingLabel : public QLabel {
 public:
  FittingLabel(const char* object_name, int lines);

  void set_words(std::string words);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void fit();

  std::string words_;
  int lines_;
};

/// A few large figures side by side, each over its label.
class FigureRow : public QWidget {
 public:
  FigureRow(const char* object_name, int label_lines);

  void show_figures(std::span<const KeyFigure> figures);

 private:
  struct Place {
    QWidget* pane;
    FittingLabel* value;
    FittingLabel* label;
  };
  std::vector<Place> places_;
  int label_lines_;
};

}  // namespace opscope::gui
