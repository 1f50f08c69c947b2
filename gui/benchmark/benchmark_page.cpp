#include "gui/benchmark/benchmark_page.h"

#include <QScrollArea>

#include "engine/catalog/example_shapes.h"
#include "engine/catalog/studies.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/supervisor/machines.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/kernel_list.h"
#include "gui/benchmark/preset_tree.h"
#include "gui/benchmark/settings/device_chooser.h"
#include "gui/benchmark/settings/settings_form.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/report/results_view.h"
#include "gui/shell/self_test_dialog.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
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
          "For your own network, open, drop or paste an ONNX model, a GGUF file, a config.json, "
          "a trace, a table or a log.\n"
          "For your own kernel or operator, add or drop its file, or start from an example in the "
          "File menu.\n\n"
          "Each output is checked before it is timed, and each run is saved in the history.",
          options.history_path())) {
  QLayout* const adding =
      make_row({make_button("", "Open…", this, &BenchmarkPage::ask_and_open),
                make_button("", "New shape…", this, &BenchmarkPage::ask_for_shape)});
  QWidget* const left = make_pane(
      make_column({{tree_, 1}, adding, kernels_, form_, make_estimate_area()}), {0, 0, 2, 0});
  left->setMinimumWidth(240);
  set_panes(left, results_, {300, 960});

  call_after_pause(estimate_timer_, 100, this, &BenchmarkPage::estimate);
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
  offer_verify();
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

Selection BenchmarkPage::to_run() const {
  Selection selection = ticked();
  if (selection.presets.empty() && selection.shapes.empty()) {
    if (kernels_->is_empty()) {
      throw InputError("tick a preset");
    }
    selection.shapes = shapes_for_plug_ins(form_->devices().device(), kernels_->latest());
  }
  return selection;
}

std::optional<RunPlan> BenchmarkPage::plan() {
  try {
    form_->follow(ticked());
    const Selection selection = to_run();
    form_->follow(selection);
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
        const bool has_ticks = !ticked().presets.empty() || !ticked().shapes.empty();
        show_estimate(
            to_qt(text) +
                (has_ticks ? "" : " With nothing ticked, a kernel runs on example shapes."),
            true);
      };
    });
  }
}

void BenchmarkPage::finish_work() {
  if (estimate_timer_.isActive()) {
    estimate();
  }
  estimates_.finish();
  panel().finish();
}

RequestMaker BenchmarkPage::request_maker() {
  const std::optional<RunPlan> wanted = plan();
  if (!wanted) {
    return {};
  }
  return [wanted = *wanted, has_kernels = !kernels_->is_empty()](const std::stop_token& stop) {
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
    remember_settings(kernels_->paths(), form_->values());
  }
  try {
    remember_entries(tree_->user_entries(), known_entries_);
  } catch (const InputError& error) {
    emit failed("The models that you opened cannot be kept: " + to_qt(error.what()));
  }
}

void BenchmarkPage::recall(bool with_settings) {
  const auto bring_back = [this](const std::string& name, const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError& error) {
      const QString message = to_qt("Cannot bring back " + name + ": " + error.what());
      call_later(this, [this, message] { emit warned(message); });
    }
  };
  for (const UserEntry& entry : remembered_entries()) {
    known_entries_.insert(entry.name);
    bring_back(entry.name, [&] { tree_->restore(entry); });
  }
  if (with_settings) {
    for (const QString& path : remembered_kernels()) {
      kernels_->restore(path);
    }
    form_->set_values(remembered_settings());
  }
}

void BenchmarkPage::reset_settings() {
  form_->reset();
}

void BenchmarkPage::study(Study kind, std::span<const Case> layers, const RunInfo* shown) {
  attempt([&] {
    Selection selection = layers.empty() ? form_->selection(to_run()) : selection_of(layers);
    selection.times_whole_models = false;
    selection.tries_every_configuration = kind == Study::configurations;
    if (kind == Study::fills) {
      selection.sweeps.push_back(fill_sweep());
    }
    selection.tries_neighbours = kind == Study::neighbours;
    RunPlan wanted{form_->request(), selection};
    wanted.base.explores = kind == Study::algorithms;
    emit run_wanted([wanted](const std::stop_token&) { return wanted.request(); });
    if (const DeviceInfo& device = wanted.base.device;
        !layers.empty() && shown != nullptr &&
        std::tie(shown->host, shown->device, shown->device_name) !=
            std::tie(device.host, device.id, device.name)) {
      emit warned(to_qt(run_title(*shown) + " is from another device. This study uses the device "
                                            "and the settings of the Benchmark page."));
    }
  });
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
    settings.device.plug_ins.definitions = base.settings.device.plug_ins.definitions;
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
  std::erase_if(devices,
                [&](const DeviceInfo& device) { return device.host != host || !device.usable(); });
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

bool BenchmarkPage::has_device() const {
  return form_->devices().device_if_any() != nullptr;
}

ReportPanel& BenchmarkPage::panel() {
  return results_->panel();
}

void BenchmarkPage::set_busy(bool busy) {
  tree_->setEnabled(!busy);
  form_->setEnabled(!busy);
  kernels_->set_busy(busy_ = busy);
  call_later(this, &BenchmarkPage::take_saved_kernels);
}

}  // namespace opscope::gui
