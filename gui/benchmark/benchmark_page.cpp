#include "gui/benchmark/benchmark_page.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QMimeData>
#include <QPushButton>
#include <QScrollArea>
#include <QVBoxLayout>

#include "engine/base/names.h"
#include "engine/catalog/example_kernel.h"
#include "engine/catalog/studies.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/supervisor/machines.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/import_dialog.h"
#include "gui/benchmark/kernel_dialogs.h"
#include "gui/benchmark/kernel_list.h"
#include "gui/benchmark/preset_tree.h"
#include "gui/benchmark/settings/device_chooser.h"
#include "gui/benchmark/settings/settings_form.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/benchmark/shape_editor.h"
#include "gui/report/results_view.h"
#include "gui/shell/self_test_dialog.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

BenchmarkPage::BenchmarkPage(const RunOptions& options, const std::vector<DeviceInfo>& devices)
    : Page(Qt::Horizontal),
      tree_(new PresetTree(options.selection)),
      kernels_(new KernelList(options.settings.device.plug_ins)),
      form_(new SettingsForm(options, devices)),
      estimate_(make_plain_label("estimate")),
      results_(new ResultsView(
          "Tick presets and ops on the left, then click Run (Ctrl+R).\n"
          "For your own network, open, drop or paste an ONNX model, a config.json, a trace, a "
          "table or a log.\n"
          "For your own kernel, add or drop its file, or start from an example in the File "
          "menu.\n\n"
          "Each output is checked before it is timed, and each run is saved in the history.",
          options.history_path())) {
  auto* const left = new QWidget;
  left->setMinimumWidth(240);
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
  layout->addWidget(kernels_);
  layout->addWidget(form_);
  layout->addWidget(make_estimate_area());
  addWidget(left);
  addWidget(results_);
  setStretchFactor(1, 1);
  setSizes({280, 980});

  estimate_timer_.setSingleShot(true);
  estimate_timer_.setInterval(100);
  connect(&estimate_timer_, &QTimer::timeout, this, &BenchmarkPage::estimate);
  connect(&estimates_, &TaskQueue::failed, this,
          [this](const QString& cause) { show_estimate("Cannot run: " + cause, false); });
  connect(tree_, &PresetTree::changed, this, &BenchmarkPage::estimate);
  connect(tree_, &PresetTree::failed, this, &Page::failed);
  connect(form_, &SettingsForm::changed, &estimate_timer_, qOverload<>(&QTimer::start));
  connect(&form_->devices(), &DeviceChooser::changed, this, &BenchmarkPage::follow_listing);
  connect(kernels_, &KernelList::add_wanted, this, &BenchmarkPage::ask_for_kernel);
  connect(kernels_, &KernelList::verify_wanted, this, &BenchmarkPage::verify_kernels);
  connect(kernels_, &KernelList::changed, this, [this] { form_->set_kernels(kernels_->files()); });
  connect(kernels_, &KernelList::saved, this, [this] {
    has_unread_save_ = true;
    if (kernels_->is_watching()) {
      emit watched_kernel_saved();
    }
    take_saved_kernels();
  });
}

/// A long text scrolls, and does not push the settings about.
QWidget* BenchmarkPage::make_estimate_area() {
  estimate_->setAlignment(Qt::AlignTop);
  estimate_->setMinimumWidth(1);
  auto* const area = new QScrollArea;
  area->setWidget(estimate_);
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  area->setFocusPolicy(Qt::NoFocus);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area->setFixedHeight(4 * fontMetrics().lineSpacing() + 2);
  estimate_->setAutoFillBackground(false);
  return area;
}

void BenchmarkPage::show_estimate(const QString& text, bool is_runnable) {
  estimate_->setText(text);
  emit runnable_changed(is_runnable);
}

std::optional<RunPlan> BenchmarkPage::plan() {
  const Selection selection = ticked();
  form_->follow(selection);
  try {
    if (selection.presets.empty() && selection.shapes.empty()) {
      throw InputError("tick a preset");
    }
    return RunPlan{form_->request(), form_->selection(selection)};
  } catch (const InputError& error) {
    const QString waiting = form_->devices().waiting_for();
    estimates_.cancel();
    show_estimate(waiting.isEmpty() ? "Cannot run: " + to_qt(error.what()) : waiting, false);
    return std::nullopt;
  }
}

void BenchmarkPage::estimate() {
  estimate_timer_.stop();
  if (const std::optional<RunPlan> wanted = plan()) {
    estimates_.cancel();
    estimates_.add([this, wanted](const std::stop_token& stop) {
      return [this, text = stop.stop_requested() ? "" : wanted->estimate()] {
        show_estimate(to_qt(text), true);
      };
    });
  }
}

void BenchmarkPage::finish_estimate() {
  if (estimate_timer_.isActive()) {
    estimate();
  }
  estimates_.finish();
}

RequestMaker BenchmarkPage::request_maker() {
  const std::optional<RunPlan> wanted = plan();
  if (!wanted) {
    return {};
  }
  return [wanted = *wanted, has_kernels = !kernels_->files().empty()](const std::stop_token& stop) {
    RunPlan fresh = wanted;
    if (has_kernels) {  // A header or a module that one uses may have changed too.
      DeviceOptions& options = fresh.base.settings.device;
      options.plug_ins = read_again(options.plug_ins);
      fresh.base.device =
          find_device(wanted.base.device.host, wanted.base.device.id, options, stop);
    }
    return fresh.request();
  };
}

void BenchmarkPage::remember(bool with_settings) {
  remember_ticks(ticked().presets);
  if (with_settings) {
    QStringList paths;
    for (const PlugIn& file : kernels_->files()) {
      paths << to_qt(file.path);
    }
    remember_settings(paths, form_->values());
  }
  try {
    remember_entries(tree_->user_entries(), known_entries_);
  } catch (const InputError& error) {
    emit failed("The models that you opened cannot be kept: " + to_qt(error.what()));
  }
}

void BenchmarkPage::recall(bool with_settings) {
  const auto attempt = [this](const std::string& name, const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError& error) {
      const QString message = to_qt("Cannot bring back " + name + ": " + error.what());
      QMetaObject::invokeMethod(
          this, [this, message] { emit warned(message); }, Qt::QueuedConnection);
    }
  };
  for (const UserEntry& entry : remembered_entries()) {
    known_entries_.insert(entry.name);
    attempt(entry.name, [&] { tree_->restore(entry); });
  }
  if (with_settings) {
    for (const QString& path : remembered_kernels()) {
      attempt("a kernel", [&] { kernels_->add(path); });
    }
    form_->set_values(remembered_settings());
  }
}

void BenchmarkPage::reset_settings() {
  form_->reset();
}

void BenchmarkPage::ask_for_kernel() {
  for (const QString& file :
       QFileDialog::getOpenFileNames(this, "Add kernel", {}, kernel_files_filter)) {
    add_kernel(file);
  }
}

void BenchmarkPage::ask_for_new_kernel() {
  try {
    if (const QString file = ask_and_write_kernel(this); !file.isEmpty()) {
      add_kernel(file);
      emit said("Wrote " + file + ". Edit it, and tick Watch to run it at each save");
    }
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

void BenchmarkPage::add_kernel(const QString& file) {
  try {
    if (busy_) {
      throw InputError(
          "a kernel cannot be added during a run, since loading it would disturb that");
    }
    awaited_ = Awaited::new_kernel;
    kernels_->add(file);
  } catch (const InputError& error) {
    awaited_ = Awaited::nothing;
    emit failed(to_qt(error.what()));
  }
}

/// Building a kernel would disturb a run, so it waits for the end of that.
void BenchmarkPage::take_saved_kernels() {
  try {
    if (!busy_ && std::exchange(has_unread_save_, false) && kernels_->read_again()) {
      awaited_ = Awaited::saved_kernel;
      form_->set_kernels(kernels_->files());
    }
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

void BenchmarkPage::add_shapes_for_newest_kernel(const DeviceInfo& device) {
  const auto is_the_newest = [&](const Case& one) {
    return one.impl == kernels_->files().back().name;
  };
  bool has_a_case = false;
  try {
    const std::optional<RunPlan> now = plan();
    has_a_case = now && std::ranges::any_of(now->request().cases, is_the_newest);
  } catch (const InputError&) {
    has_a_case = false;  // The estimate says why.
  }
  for (const std::string& key :
       has_a_case ? std::vector<std::string>() : shapes_for_plug_ins(device)) {
    if (!contains(ticked().shapes, key)) {
      tree_->add_shape(key);
      clear_leftover_batch();
    }
  }
}

void BenchmarkPage::follow_listing() {
  estimate();
  if (awaited_ == Awaited::nothing || !form_->devices().waiting_for().isEmpty()) {
    return;
  }
  const Awaited awaited = std::exchange(awaited_, Awaited::nothing);
  try {
    const DeviceInfo& device = form_->devices().device();
    emit kernels_loaded();
    if (awaited == Awaited::new_kernel && !kernels_->files().empty()) {
      add_shapes_for_newest_kernel(device);
    }
    if (awaited == Awaited::saved_kernel && kernels_->is_watching()) {
      emit rerun_wanted();
    }
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

void BenchmarkPage::verify_kernels() {
  try {
    const RunRequest wanted = form_->request();
    if (!wanted.device.host.empty()) {
      throw InputError("Verify works on this machine's devices only");
    }
    show_verification(this, wanted, form_->selection({}).choices.dtypes);
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
}

void BenchmarkPage::study(Study kind, const Case* layer, const RunInfo* shown) {
  try {
    Selection selection = layer ? selection_of(*layer) : form_->selection(ticked());
    selection.tries_every_configuration = kind == Study::configurations;
    if (kind == Study::fills) {
      selection.sweeps.push_back(fill_sweep());
    }
    selection.tries_neighbours = kind == Study::neighbours;
    RunPlan wanted{form_->request(), selection};
    wanted.base.explores = kind == Study::algorithms;
    emit run_wanted([wanted](const std::stop_token&) { return wanted.request(); });
    if (const DeviceInfo& device = wanted.base.device;
        layer != nullptr && shown != nullptr &&
        std::tie(shown->host, shown->device, shown->device_name) !=
            std::tie(device.host, device.id, device.name)) {
      emit warned(to_qt(run_title(*shown) + " is from another device. This study uses the device "
                                            "and the settings of the Benchmark page."));
    }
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
    settings.device.plug_ins.files = base.settings.device.plug_ins.files;
    settings.memory_budget = base.settings.memory_budget;
    settings.device.workspace_limit = base.settings.device.workspace_limit;
    choice.sides[i].label = side_label(base.label, i);
  }
  return choice;
}

void BenchmarkPage::ask_for_sides() {
  const std::optional<RunPlan> wanted = plan();
  if (!wanted) {
    return;
  }
  const RunRequest& base = wanted->base;
  const Selection& selection = wanted->selection;
  const std::string host = base.device.host;
  std::vector<DeviceInfo> devices = known_devices();
  std::erase_if(devices, [&](const DeviceInfo& own) { return own.host != host || !own.usable(); });
  AbDialog dialog(this, selection, devices, suggested_sides(base));
  if (dialog.exec() == QDialog::Accepted) {
    const AbChoice choice = last_sides_[{host, base.device.id}] = dialog.choice();
    emit turns_wanted([=, path = base.history](const std::stop_token& stop) {
      return request_for_sides(selection, host, choice.with_kernels(), choice.question, path, stop);
    });
  }
}

void BenchmarkPage::test_this_gpu() {
  SelfTestDialog(this, known_devices(), form_->workers().python()).exec();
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
  kernels_->set_busy(busy_ = busy);
  QMetaObject::invokeMethod(this, &BenchmarkPage::take_saved_kernels, Qt::QueuedConnection);
}

void BenchmarkPage::ask_and_open() {
  open(QFileDialog::getOpenFileNames(
      this, "Open shapes", {},
      "Models, traces, tables and logs (*.onnx *.csv *.tsv *.md *.json "
      "*.gz *.log *.txt);;All files (*)"));
}

void BenchmarkPage::open(const QStringList& files) {
  for (const QString& file : files) {
    if (language_of(file.toStdString())) {
      add_kernel(file);
      continue;
    }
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
    if (preview(dialog) && !dialog.preset()->model) {
      clear_leftover_batch();
    }
  } else {
    emit failed("There is no text or file to take shapes from");
  }
}

bool BenchmarkPage::preview(ImportDialog& dialog) {
  const bool is_accepted = dialog.exec() == QDialog::Accepted && dialog.preset();
  if (is_accepted) {
    tree_->add_import(dialog.preset(), dialog.preset_text());
  }
  return is_accepted;
}

void BenchmarkPage::clear_leftover_batch() {
  if (form_->clear_batch()) {
    emit warned("Batch has been cleared, so that the new shape runs at its own batch.");
  }
}

void BenchmarkPage::ask_for_shape() {
  try {
    if (ShapeEditor editor(this, form_->devices().device()); editor.exec() == QDialog::Accepted) {
      tree_->add_shape(editor.key());
      clear_leftover_batch();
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
