#pragma once

#include <QBoxLayout>
#include <QSplitter>

namespace opscope::gui {

/// What a row or a column is made of. Tab visits the parts in their order.
struct LayoutPart {
  constexpr LayoutPart(QWidget* part, int share = 0) : widget(part), stretch(share) {}
  constexpr LayoutPart(QLayout* part) : layout(part) {}

  QWidget* widget = nullptr;
  QLayout* layout = nullptr;
  int stretch = 0;
};

/// Empty room that grows.
inline constexpr LayoutPart spring(nullptr, 0);

/// With a negative `spacing`, it has that of its parent.
template <class Layout>
Layout* make_box(std::initializer_list<LayoutPart> parts, int spacing) {
  auto* const box = new Layout;
  box->setSpacing(spacing);
  for (const auto& [widget, layout, stretch] : parts) {
    if (widget) {
      box->addWidget(widget, stretch);
    } else if (layout) {
      box->addLayout(layout);
    } else {
      box->addStretch();
    }
  }
  return box;
}

inline QHBoxLayout* make_row(std::initializer_list<LayoutPart> parts, int spacing = -1) {
  return make_box<QHBoxLayout>(parts, spacing);
}

inline QVBoxLayout* make_column(std::initializer_list<LayoutPart> parts, int spacing = -1) {
  return make_box<QVBoxLayout>(parts, spacing);
}

/// With these margins in place of the style's.
inline void set_layout(QWidget* widget, QLayout* layout, QMargins margins = {}) {
  layout->setContentsMargins(margins);
  widget->setLayout(layout);
}

/// A widget that only holds a layout.
inline QWidget* make_pane(QLayout* layout, QMargins margins = {}) {
  auto* const pane = new QWidget;
  set_layout(pane, layout, margins);
  return pane;
}

inline QSplitter* make_splitter(Qt::Orientation orientation, QWidget* first, QWidget* second,
                                const QList<int>& sizes) {
  auto* const splitter = new QSplitter(orientation);
  splitter->addWidget(first);
  splitter->addWidget(second);
  splitter->setSizes(sizes);
  return splitter;
}

}  // namespace opscope::gui
