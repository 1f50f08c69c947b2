#include "gui/views/benchmark_page.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QMimeData>
#include <QPushButton>
#include <QVBoxLayout>

#include "engine/base/errors.h"
#include "engine/catalog/studies.h"
#include "engine/measure/budget.h"
#include "gui/text.h"
#include "gui/views/device_chooser.h"
#include "gui/views/dialogs.h"
#include "gui/views/import_dialog.h"
#include "gui/views/preset_tree.h"
#include "gui/views/results_view.h"
#include "gui/views/settings_form.h"
#include "gui/views/shape_editor.h"

namespace opscope::gui {

BenchmarkPage::BenchmarkPage(const RunOptions& options, const std::vector<DeviceInfo>& devices)
    : Page(Qt::Horizontal),
      tree_(new PresetTree(options.selection)),
      form_(new SettingsForm(options, devices)),
      estimate_(make_plain_label("estimate")),
      results_(new ResultsView(
          "Tick presets and ops on the left, then click Run (Ctrl+R).\n"
          "For your own network, open, drop or paste an ONNX model, a table of shapes or a log.\n\n"
          "Each output is checked before it is timed, and each run is saved in the history.",
          options.history_path())) {
  auto* const left = new QWidget;
  left->setMinimumWidth(230);
  auto* const layout = new QVBoxLayout(left);
  layout->setContentsMargins(0, 0, 2, 0);
  layout->addWidget(tree_, 1);
  auto* const adding = new QHBoxLayout;
  for (const auto& [text, slot] : {std::pair{"Open…", &BenchmarkPage::ask_and_open},
                                   {"New shape…", &BenchmarkPage::ask_for_shape}}) {
    auto* const button = new QPushButton(text);
    connect(button, &QPushButton::clicked, this, slot);
    adding->addWidget(button);
  }
  layout->addLayout(adding);
  layout->addWidget(form_);
  layout->addWidget(estimate_);
  estimate_->setMinimumHeight(2 * fontMetrics().lineSpacing() + 4);
  addWidget(left);
  addWidget(results_);

  setStretchFactor(1, 1);

  setSizes({245, 1000});

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(100);
  connect(&estimate_timer_, &QTimer::timeout, this, &BenchmarkPage::request);
  connect(results_, &ResultsView::run_changed, this, &Page::report_changed);
  connect(tree_, &PresetTree::changed, this, &BenchmarkPage::request);
  connect(tree_, &PresetTree::failed, this, &Page::failed);
  connect(form_, &SettingsForm::changed, &estimate_timer_, qOverload<>(&QTimer::start));
  connect(&form_->devices(), &DeviceChooser::changed, this, &BenchmarkPage::request);
}

std::optional<RunRequest> BenchmarkPage::request() {
  std::optional<RunRequest> request;
  const Selection selection = ticked();
  try {
    if (selection.presets.empty() && selection.shapes.empty()) {
      throw InputError("tick a preset");
    }
    request = form_->request_for(form_->selection(selection));
    estimate_->setText(to_qt(describe(
        estimate_run(request->cases, request->device, request->settings), request->cases.size())));
  } catch (const InputError& error) {
    const QString waiting = form_->devices().waiting_for();
    estimate_->setText(waiting.isEmpty() ? "Cannot run: " + to_qt(error.what()) : waiting);
  }
  emit runnable_changed(request.has_value());
  return request;
}

void BenchmarkPage::study(Study kind, const Case* layer) {
  try {
    Selection selection = layer ? selection_of(*layer) : form_->selection(ticked());
    selection.tries_all = kind == Study::configurations;
    if (kind == Study::fills) {
      selection.sweeps.push_back(fill_sweep());
    }
    RunRequest wanted = form_->request_for(selection);
    wanted.explores = kind == Study::algorithms;
    emit run_wanted(ready_made(std::move(wanted)));
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

AbChoice BenchmarkPage::suggested_sides(const RunRequest& base) const {
  SideChoice side{base.device.id, base.settings};
  side.settings.max_time_s = default_paired_time_s;
  AbChoice choice{{side, side}};
  if (const auto last = last_sides_.find({base.device.host, base.device.id});
      last != last_sides_.end()) {
    choice = last->second;
  }
  // The dialog has no field for these.
  for (std::size_t i = 0; i < choice.sides.size(); ++i) {
    RunSettings& settings = choice.sides[i].settings;
    settings.seed = base.settings.seed;
    settings.memory_budget = base.settings.memory_budget;
    settings.device.workspace_limit = base.settings.device.workspace_limit;
    choice.sides[i].label = side_label(base.label, i);
  }
  return choice;
}

void BenchmarkPage::ask_for_sides() {
  const std::optional<RunRequest> base = request();
  if (!base) {
    return;
  }
  const Selection selection = form_->selection(ticked());
  const std::string host = base->device.host;
  std::vector<DeviceInfo> devices = known_devices();
  std::erase_if(devices, [&](const DeviceInfo& own) { return own.host != host || !own.usable(); });
  AbDialog dialog(this, selection, devices, suggested_sides(*base));
  if (dialog.exec() == QDialog::Accepted) {
    const AbChoice choice = last_sides_[{host, base->device.id}] = dialog.choice();
    emit turns_wanted([=, path = base->history](const std::stop_token& stop) {
      return request_for_sides(selection, host, choice.sides, choice.question, path, stop);
    });
  }
}

Selection BenchmarkPage::ticked() const {
  return tree_->selection();
}

std::vector<DeviceInfo> BenchmarkPage::known_devices() const {
  return form_->devices().known_devices();
}

ReportPanel& BenchmarkPage::panel() {
  return results_->panel();
}

void BenchmarkPage::set_busy(bool busy) {
  tree_->setEnabled(!busy);
  form_->setEnabled(!busy);
}

void BenchmarkPage::ask_and_open() {
  open(QFileDialog::getOpenFileNames(
      this, "Open shapes", {},
      "Models, tables and logs (*.onnx *.csv *.tsv *.json *.log *.txt);;All files (*)"));
}

void BenchmarkPage::open(const QStringList& files) {
  for (const QString& file : files) {
    ImportDialog dialog(this, file.toStdString());
    preview(dialog);
  }
}

void BenchmarkPage::take(const QMimeData& offered) {
  QStringList files;
  for (const QUrl& url : offered.urls()) {
    if (url.isLocalFile()) {
      files << url.toLocalFile();
    }
  }
  if (!files.empty()) {
    open(files);
  } else if (offered.hasText()) {
    ImportDialog dialog(this, offered.text().toStdString(), "pasted");
    preview(dialog);
  } else {
    emit failed("There is no text or file to take shapes from");
  }
}

void BenchmarkPage::preview(ImportDialog& dialog) {
  if (dialog.exec() == QDialog::Accepted && dialog.preset()) {
    tree_->add_import(dialog.preset());
  }
}

void BenchmarkPage::ask_for_shape() {
  try {
    if (ShapeEditor editor(this, form_->devices().device()); editor.exec() == QDialog::Accepted) {
      tree_->add_shape(editor.key());
    }
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

void BenchmarkPage::ask_and_save_preset() {
  try {
    const Selection selection = form_->selection(ticked());
    const std::vector<Case> cases = select_cases(selection, form_->devices().device());
    const QString name = QInputDialog::getText(this, "Save as preset", "Name");
    if (name.isEmpty()) {
      return;
    }
    const Preset preset =
        preset_of_cases(name.toStdString(), cases, selection.picks_implementations());
    if (!is_user_preset(preset.name) ||
        confirm(this, "Replace", "Replace your preset " + to_qt(preset.name) + '?')) {
      emit said("Saved " + to_qt(save_user_preset(preset, true).string()));
      tree_->add_saved(preset);
    }
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

}  // namespace opscope::gui
