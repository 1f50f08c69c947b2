#include "gui/views/benchmark_page.h"

#include <QVBoxLayout>

#include "engine/base/errors.h"
#include "engine/measure/budget.h"
#include "gui/text.h"
#include "gui/views/preset_tree.h"
#include "gui/views/results_view.h"
#include "gui/views/settings_form.h"

namespace opscope::gui {

BenchmarkPage::BenchmarkPage(const RunOptions& options)
    : tree_(new PresetTree(options.selection)),
      form_(new SettingsForm(options)),
      estimate_(make_plain_label("estimate")),
      results_(new ResultsView(
          "Tick presets and ops on the left, then click Run (Ctrl+R).\n\n"
          "Each output is checked before it is timed, and each run is saved in the history.")) {
  auto* const left = new QWidget;
  left->setMinimumWidth(230);
  auto* const layout = new QVBoxLayout(left);
  layout->setContentsMargins(0, 0, 2, 0);
  layout->addWidget(tree_, 1);
  layout->addWidget(form_);
  layout->addWidget(estimate_);
  estimate_->setMinimumHeight(2 * fontMetrics().lineSpacing() + 4);
  addWidget(left);
  addWidget(results_);
  setContentsMargins(6, 6, 6, 6);
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);
  setSizes({245, 1000});

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(100);
  connect(&estimate_timer_, &QTimer::timeout, this, &BenchmarkPage::request);
  connect(tree_, &PresetTree::changed, this, &BenchmarkPage::request);
  connect(form_, &SettingsForm::changed, &estimate_timer_, qOverload<>(&QTimer::start));
}

std::optional<RunRequest> BenchmarkPage::request() {
  std::optional<RunRequest> request;
  const Selection selection = ticked();
  try {
    if (selection.presets.empty() && selection.shapes.empty()) {
      throw InputError("tick a preset");
    }
    request = form_->request(selection);
    estimate_->setText(to_qt(describe(
        estimate_run(request->cases, request->device, request->settings), request->cases.size())));
  } catch (const InputError& error) {
    estimate_->setText("Cannot run: " + to_qt(error.what()));
  }
  emit runnable_changed(request.has_value());
  return request;
}

Selection BenchmarkPage::ticked() const {
  return tree_->selection();
}

void BenchmarkPage::set_editable(bool editable) {
  tree_->setEnabled(editable);
  form_->setEnabled(editable);
}

}  // namespace opscope::gui
