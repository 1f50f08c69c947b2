#include "gui/charts/chart_view.h"

#include <QButtonGroup>
#include <QScrollBar>
#include <QToolButton>

#include "gui/charts/bar_view.h"
#include "gui/charts/plot_view.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {
namespace {

QToolButton* make_tool(const char* name, const char* text, const char* help) {
  auto* const button = named(name, new QToolButton, help);
  button->setText(text);
  button->setAutoRaise(true);
  button->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  return button;
}

}  // namespace

ChartView::ChartView(std::function<QString(std::size_t)> describe)
    : bars_(new BarView(viewpoint_, std::move(describe))), plot_(new PlotView(viewpoint_)) {
  setObjectName("chart");
  setMinimumSize(300, 160);
  addWidget(bars_);
  addWidget(make_pane(make_row({{plot_, 1}, make_tools()}, 1)));
  connect(bars_, &BarView::clicked, this, &ChartView::take_click);
  connect(plot_, &PlotView::clicked, this, &ChartView::take_click);
  connect(plot_, &PlotView::boxed, this, [this](std::vector<std::size_t> positions, bool adds) {
    if (adds) {
      positions.insert(positions.end(), viewpoint_.selected.begin(), viewpoint_.selected.end());
    }
    emit picked(positions);
  });
}

QWidget* ChartView::make_tools() {
  const std::array tools{
      make_tool(
          "pan", "Pan",
          "Drag to pan, and turn the wheel to zoom.\nOver an axis, both move that axis alone"),
      make_tool("box_zoom", "Zoom", "Drag a box to zoom to it. The right button always does this"),
      make_tool("box_select", "Select",
                "Drag a box to select its cases. With Shift, dragging always does this")};
  auto* const group = new QButtonGroup(this);
  for (int number = 0; QToolButton * tool : tools) {
    tool->setCheckable(true);
    tool->setChecked(number == 0);
    group->addButton(tool, number++);
  }
  connect(group, &QButtonGroup::idClicked, this,
          [this](int number) { plot_->set_tool(static_cast<PlotView::Tool>(number)); });
  QToolButton* const back = make_tool("view_back", "Back", "To the view before (Alt+Left)");
  QToolButton* const whole =
      make_tool("view_whole", "All", "The whole chart (Ctrl+0, or a double click)");
  connect(back, &QToolButton::clicked, this, &ChartView::go_back);
  connect(whole, &QToolButton::clicked, this, &ChartView::reset_zoom);
  connect(plot_, &PlotView::moved, this, [=, this] {
    back->setEnabled(plot_->can_go_back());
    whole->setEnabled(viewpoint_.is_zoomed());
  });
  return make_pane(make_column({tools[0], tools[1], tools[2], back, whole, spring}, 1));
}

void ChartView::set_chart(std::shared_ptr<const Chart> chart) {
  const auto identity = [](const Chart& one) {
    return std::tie(one.id, one.name, one.is_summary, one.log_values);
  };
  const bool is_another = identity(*chart) != identity(*chart_);
  chart_ = std::move(chart);
  // Without a legend, it could not be brought back.
  if (chart_->series.size() - chart_->guides() < 2) {
    viewpoint_.hidden.clear();
  }
  if (is_another) {
    viewpoint_.zoom = 1;
    viewpoint_.ranges.reset();
  }
  const auto none = std::make_shared<const Chart>();
  bars_->show_chart(chart_->is_a_plane() ? none : chart_, is_another);
  plot_->show_chart(chart_->is_a_plane() ? chart_ : none, is_another);
  setCurrentIndex(chart_->is_a_plane() ? 1 : 0);
}

bool ChartView::has_log_values() const {
  return chart_->is_a_plane() ? plot_->axes().y.is_logarithmic : bars_->scene().has_log_values;
}

void ChartView::select(std::vector<std::size_t> positions) {
  std::ranges::sort(positions);
  if (positions == viewpoint_.selected) {
    return;
  }
  viewpoint_.selected = std::move(positions);
  if (viewpoint_.selected.size() == 1) {
    bars_->reveal(viewpoint_.selected[0]);
  }
  bars_->redraw();
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

void ChartView::follow(std::optional<std::size_t> position) {
  if (viewpoint_.selected.empty() && !bars_->has_been_scrolled() && !underMouse()) {
    position ? bars_->reveal(*position) : bars_->verticalScrollBar()->setValue(0);
  }
}

void ChartView::take_click(const Target& target, bool adds) {
  if (!target.series.empty()) {
    if (viewpoint_.hidden.erase(target.series) == 0) {
      viewpoint_.hidden.insert(target.series);
    }
    bars_->redraw();
    plot_->redraw();
  } else if (!target.group.empty()) {
    emit group_clicked(target.group);
  } else if (target.position && adds) {
    std::vector<std::size_t> positions = viewpoint_.selected;
    if (std::erase(positions, *target.position) == 0) {
      positions.push_back(*target.position);
    }
    emit picked(positions);
  } else if (target.position) {
    emit clicked(*target.position);
  }
}

void ChartView::zoom(double factor) {
  chart_->is_a_plane() ? plot_->zoom(factor) : bars_->zoom(factor);
}

void ChartView::reset_zoom() {
  chart_->is_a_plane() ? plot_->show_whole() : bars_->zoom(viewpoint_.zoom);
}

void ChartView::go_back() {
  chart_->is_a_plane() ? plot_->go_back() : reset_zoom();
}

}  // namespace opscope::gui
