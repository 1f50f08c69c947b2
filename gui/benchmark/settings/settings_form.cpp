#include "gui/benchmark/settings/settings_form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QScrollArea>
#include <QScrollBar>
#include <QToolButton>
#include <limits>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/catalog/quick_version.h"
#include "engine/import/preset.h"
#include "gui/benchmark/settings/device_chooser.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/benchmark/settings/model_fields.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/default_spin_box.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/multi_choice.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

constexpr const char* presets_own = "Preset's own";
constexpr const char* time_before_quick_key = "Time before quick";

constexpr int size_step = 256;  ///< In MiB.

/// An unset workspace limit is one step below 0.
int in_mebibytes(std::int64_t bytes) {
  return bytes == unset_workspace_limit ? -size_step
                                        : static_cast<int>(std::min<std::int64_t>(
                                              bytes / mebibyte, std::numeric_limits<int>::max()));
}

/// An untouched box keeps a size from the command line that is not a whole number of MiB.
std::int64_t bytes_in(const QSpinBox& box, std::int64_t initial) {
  if (box.value() < 0) {
    return unset_workspace_limit;
  }
  return box.value() == in_mebibytes(initial) ? initial : box.value() * mebibyte;
}

/// As high as its content where there is room. Elsewhere it scrolls, and the window need not grow.
class FittingScrollArea : public QScrollArea {
 public:
  explicit FittingScrollArea(QWidget* content) {
    setWidget(content);
    setWidgetResizable(true);
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);
    content->setAutoFillBackground(false);
  }

  QSize sizeHint() const override { return widget()->sizeHint(); }

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() == QEvent::LayoutRequest) {
      updateGeometry();
    }
    return QScrollArea::eventFilter(watched, event);
  }

  /// Rows that appear above it must not hide the field that is being edited.
  void resizeEvent(QResizeEvent* event) override {
    QScrollArea::resizeEvent(event);
    if (QWidget* const field = widget()->focusWidget(); field != nullptr && field->hasFocus()) {
      ensureWidgetVisible(field);
    }
  }
};

/// As it is saved.
constexpr const char* no_baseline = "Automatic";

}  // namespace

SettingsForm::SettingsForm(const RunOptions& options, const std::vector<DeviceInfo>& listed)
    : initial_(options),
      dtypes_(new MultiChoice("dtypes", presets_own)),
      layouts_(new MultiChoice("layouts", presets_own)),
      batches_(make_line_edit("batches", presets_own)),
      sweeps_(make_line_edit("sweeps", "Such as c=16:512:16")),
      label_(make_line_edit("label", "Optional", to_qt(options.label))),
      impls_(new MultiChoice("impls", "All")),
      baseline_(named("baseline_impl", new QComboBox)),
      kernels_{.files = options.settings.device.plug_ins.files,
               .definitions = options.settings.device.plug_ins.definitions},
      trains_(named("trains", new QCheckBox("With gradients"))),
      quantizes_(named("quantizes", new QCheckBox("With quantizing"))),
      end_to_end_(named("end_to_end", new QCheckBox("End to end too"))),
      commit_(make_line_edit("commit", "The kernel's", to_qt(options.commit.value_or("")))),
      tags_(new MultiChoice("tags", "All")),
      filter_(make_line_edit("filter", "All cases", to_qt(options.selection.filter))),
      threads_(new DefaultSpinBox),
      max_time_(make_time_box(options.settings.max_time_s)),
      seed_(new QLineEdit(QString::number(options.settings.seed))),
      workspace_(named("workspace", new DefaultSpinBox)),
      budget_(new DefaultSpinBox),
      quick_(named("quick", new QCheckBox("&Quick version"))),
      advanced_rows_(new QWidget),
      unfold_(make_fold_button("advanced", "&Advanced")) {
  std::erase_if(kernels_.files, std::mem_fn(&PlugIn::is_shipped));
  constexpr int row_spacing_px = 2;
  auto* const advanced_form = new QFormLayout(advanced_rows_);
  auto* const main_rows = new QWidget;
  auto* const main_form = new QFormLayout(main_rows);
  for (QFormLayout* form : {main_form, advanced_form}) {
    form->setContentsMargins(0, 0, 0, 0);
    form->setVerticalSpacing(row_spacing_px);
  }
  add_advanced_rows(*advanced_form);
  workers_ = new WorkerFields(*advanced_form, options.settings.device, this);
  devices_ = new DeviceChooser(*main_form, *workers_, options, listed, this);
  add_main_rows(*main_form);
  advanced_rows_->hide();
  connect(unfold_, &QToolButton::toggled, advanced_rows_, &QWidget::setVisible);
  connect(unfold_, &QToolButton::toggled, this, &SettingsForm::count_advanced_changes);
  quick_->setAccessibleName("Quick version");
  save_as("Quick version", quick_);
  quick_->setChecked(options.selection.is_quick);
  quick_->setToolTip(
      QString("A first look at long presets: batches of up to %1, prompts of %2 tokens,\n"
              "no layers that are tagged long, and %3 s for each case")
          .arg(quick_batch)
          .arg(quick_prompt)
          .arg(quick_time_s));
  connect(quick_, &QCheckBox::toggled, this, &SettingsForm::changed);
  connect(quick_, &QCheckBox::clicked, this, &SettingsForm::fit_time_to_quick);
  auto* const area = new FittingScrollArea(make_pane(make_column(
      {main_rows, make_row({unfold_, spring, quick_}), advanced_rows_}, row_spacing_px)));
  set_layout(this, make_column({area}));
  connect(area->verticalScrollBar(), &QScrollBar::rangeChanged, this, [this, area] {
    if (unfold_->isChecked() && unfold_->hasFocus()) {
      area->verticalScrollBar()->setValue(unfold_->y());
    }
  });
  unfold_->setFocusPolicy(Qt::StrongFocus);

  dtypes_->set_names({}, options.selection.choices.dtypes);
  impls_->set_names({}, options.selection.choices.impls);
  offer_what_the_device_has();
  connect(devices_, &DeviceChooser::changed, this, &SettingsForm::offer_what_the_device_has);
  for (const MultiChoice* choice : {dtypes_, layouts_, impls_, tags_}) {
    connect(choice, &MultiChoice::changed, this, &SettingsForm::changed);
  }
  for (const QLineEdit* line : {batches_, sweeps_, filter_, seed_}) {
    connect(line, &QLineEdit::textChanged, this, &SettingsForm::changed);
  }
  // Queued, since a new listing replaces the items of both.
  connect(impls_, &MultiChoice::changed, this, &SettingsForm::update_plug_ins,
          Qt::QueuedConnection);
  connect(baseline_, &QComboBox::currentIndexChanged, this, &SettingsForm::update_plug_ins,
          Qt::QueuedConnection);
  connect(max_time_, &QDoubleSpinBox::valueChanged, this, &SettingsForm::changed);
  connect(budget_, &QSpinBox::valueChanged, this, &SettingsForm::changed);
  first_values_ = field_values(*this);
  first_values_[time_before_quick_key] = time_before_quick_s_;
}

void SettingsForm::add_main_rows(QFormLayout& form) {
  layouts_->set_names(layout_names(), initial_.selection.choices.layouts);
  batches_->setText(to_qt(join(
      names_of(initial_.selection.batches, [](std::int64_t n) { return std::to_string(n); }))));
  sweeps_->setMaxLength(std::numeric_limits<int>::max());
  sweeps_->setText(to_qt(
      join(names_of(initial_.selection.sweeps,
                    [](const Sweep& sweep) { return sweep.axis + '=' + join(sweep.values, ","); }),
           "; ")));
  add_setting(form, "Dtype", "Dt&ype", dtypes_, "Tick several to compare them");
  add_setting(form, "Layout", "&Layout", layouts_, "The order of the activations in memory");
  model_ = new ModelFields(form, initial_.selection.model, this);
  connect(model_, &ModelFields::changed, this, &SettingsForm::changed);
  add_setting(form, "Batch", "&Batch", batches_,
              "One size or several, such as 1, 8, 32 or 1:256:x2");
  add_setting(form, "Sweep", "S&weep", sweeps_,
              "A size, threads or fill (the input data), and its values: threads=1,2,4 or "
              "h+w=7:224:x2. Part several by ;");
  add_setting(form, "Label", "Label", label_, "A name for the run in the history");
}

void SettingsForm::add_advanced_rows(QFormLayout& form) {
  const RunSettings& settings = initial_.settings;
  threads_->setRange(0, max_threads);
  threads_->setSpecialValueText("Default");
  threads_->setValue(settings.device.threads);
  for (QSpinBox* size : {workspace_, budget_}) {
    size->setRange(0, std::numeric_limits<int>::max());
    size->setSingleStep(size_step);
    size->setSuffix(" MiB");
  }
  workspace_->setMinimum(in_mebibytes(unset_workspace_limit));
  workspace_->setSpecialValueText("Default");
  workspace_->setValue(in_mebibytes(settings.device.workspace_limit));
  budget_->setSpecialValueText("Automatic");
  budget_->setValue(in_mebibytes(settings.memory_budget));
  add_setting(form, "Implementation", "Implementation", impls_,
              "Which of the device's implementations to run. torch runs only if it is ticked");
  baseline_->addItem("Automatic", no_baseline);
  if (!settings.baseline_impl.empty()) {
    baseline_->addItem(to_qt(settings.baseline_impl));
    baseline_->setCurrentIndex(1);
  }
  add_setting(form, "Baseline", "Baseline", baseline_,
              "The implementation that the others are set against");
  trains_->setChecked(initial_.selection.training);
  connect(trains_, &QCheckBox::toggled, this, &SettingsForm::changed);
  add_setting(form, "Training", "Training", trains_,
              "Adds each op's gradients, and gives the time of a training step");
  quantizes_->setChecked(initial_.selection.quantizes);
  connect(quantizes_, &QCheckBox::toggled, this, &SettingsForm::changed);
  add_setting(form, "s8 totals", "s8 totals", quantizes_,
              "Counts that step in the total. Otherwise it is given beside it");
  end_to_end_->setChecked(initial_.selection.times_whole_models);
  connect(end_to_end_, &QCheckBox::toggled, this, &SettingsForm::changed);
  add_setting(
      form, "End to end", "Whole model", end_to_end_,
      "Runs an ONNX file in ONNX Runtime, or a config in transformers, in turns with its layers");
  add_row(form, "Commit", commit_,
          "Of the code that is measured. By default, git's for the kernel's folder");
  tags_->set_names(tags_of(builtin_presets()), initial_.selection.choices.tags);
  add_setting(form, "Tag", "Tag", tags_, "Of a preset with tagged layers, only these");
  add_setting(form, "Filter", "Filter", filter_,
              "A regular expression, searched for in names and keys");
  add_setting(form, "Threads", "Threads", threads_, "CPU threads");
  add_setting(form, "Time per case", "Time per case", max_time_,
              "The most sampling time for one case, over all rounds");
  data_.emplace(form, settings);
  add_setting(form, "Seed", "Seed", seed_, "Of the input data");
  add_setting(form, "Workspace", "Workspace", workspace_,
              "The most scratch memory that an algorithm may use. Empty it for the default: 1 GiB, "
              "or a quarter of a GPU's memory up to 16 GiB");
  add_setting(form, "Memory", "Memory", budget_,
              "The most host memory for the run. A larger case is skipped");
}

void SettingsForm::offer_what_the_device_has() {
  const DeviceInfo* const device = devices_->device_if_any();
  if (!device) {
    return;
  }
  const bool is_another = !offered_for_.empty() && offered_for_ != device->id;
  offered_for_ = device->id;
  dtypes_->set_names(names_of(device->dtypes, [](Dtype dtype) { return name_of(dtype); }),
                     dtypes_->chosen());
  std::vector<std::string> names = names_of(device->implementations, &ImplementationInfo::name);
  add_once(names, std::string(torch_plug_in));
  if (!device->defined.empty()) {
    add_once(names, std::string(compiled_plug_in));
  }
  impls_->set_names(names, is_another ? std::vector<std::string>() : impls_->chosen());
  const QSignalBlocker quiet(baseline_);
  const QString before = baseline_->currentText();
  baseline_->clear();
  baseline_->addItem("Automatic", no_baseline);
  add_items(*baseline_, names);
  baseline_->setCurrentText(before);
  if (is_another) {
    call_later(this, &SettingsForm::update_plug_ins);
  }
  threads_->setEnabled(device->id == "cpu");
  threads_->setSpecialValueText(
      device->id == "cpu" ? QString("Default (%1)").arg(device->default_threads) : "Default");
}

void SettingsForm::set_kernels(const PlugIns& files) {
  const auto implementations_of = [](PlugIns all) {
    all.add_shipped(std::vector{std::string(compiled_plug_in)});
    return names_of(all.files, &PlugIn::name);
  };
  const std::vector<std::string> before = implementations_of(kernels_);
  const std::vector<std::string> now = implementations_of(files);
  compiles_unasked_ = compiles_unasked_ || files.definitions.size() > kernels_.definitions.size();
  std::vector<std::string> ticked = impls_->chosen();
  std::erase_if(ticked,
                [&](const auto& name) { return contains(before, name) && !contains(now, name); });
  for (const std::string& name : now) {
    if (!ticked.empty() && !contains(before, name)) {
      ticked.push_back(name);
    }
  }
  if (before != now) {
    impls_->set_names({std::string(torch_plug_in)}, ticked);
  }
  kernels_ = files;
  update_plug_ins();
}

void SettingsForm::update_plug_ins() {
  PlugIns plug_ins = kernels_;
  const bool compiles = compiles_unasked_ && impls_->chosen().empty();
  plug_ins.add_shipped(compiles ? std::vector{std::string(compiled_plug_in)} : impls_->chosen());
  plug_ins.add_shipped(std::vector{choice_in(*baseline_)});
  workers_->set_plug_ins(plug_ins);
  emit changed();
}

void SettingsForm::follow(const Selection& ticked) {
  model_->show_for(ticked);
}

bool SettingsForm::clear_batch() {
  const bool had_one = !batches_->text().trimmed().isEmpty();
  batches_->clear();
  return had_one;
}

bool SettingsForm::clear_dtypes() {
  const bool had_some = !dtypes_->chosen().empty();
  dtypes_->choose({});
  return had_some;
}

QVariantMap SettingsForm::values() const {
  QVariantMap values = field_values(*this);
  values["Environment"] = workers_->variables_to_keep();
  values[time_before_quick_key] = time_before_quick_s_;
  return values;
}

void SettingsForm::set_values(const QVariantMap& values) {
  // A kernel is on offer only once it has been loaded.
  if (const QString name = values["Baseline"].toString();
      !name.isEmpty() && name != no_baseline && baseline_->findText(name) < 0) {
    baseline_->addItem(name);
  }
  // What suited a server that is not connected yet may not suit this machine.
  if (set_field_values(*this, values).contains("Device")) {
    dtypes_->choose({});
    impls_->choose({});
  }
  if (values.contains(time_before_quick_key)) {
    time_before_quick_s_ = values[time_before_quick_key].toDouble();
  } else if (quick_->isChecked()) {
    fit_time_to_quick();
  }
  emit workers_->changed();  // Some of its fields wait for the end of the typing.
  count_advanced_changes();
}

void SettingsForm::fit_time_to_quick() {
  if (quick_->isChecked()) {
    time_before_quick_s_ = max_time_->value();
    max_time_->setValue(std::min(time_before_quick_s_, quick_time_s));
  } else if (max_time_->value() == quick_time_s) {
    max_time_->setValue(time_before_quick_s_);
  }
  count_advanced_changes();
}

void SettingsForm::count_advanced_changes() {
  QStringList names;
  const QVariantMap now = field_values(*advanced_rows_);
  for (auto field = now.begin(); field != now.end(); ++field) {
    if (field.value() != first_values_[field.key()]) {
      names << settings_in(*advanced_rows_)[field.key()]->accessibleName();
    }
  }
  const bool hides_some = !names.empty() && !unfold_->isChecked();
  unfold_->setText(hides_some ? QString("&Advanced (%1 set)").arg(names.size()) : "&Advanced");
  unfold_->setToolTip(hides_some ? names.join(", ") : "");
}

Selection SettingsForm::selection(Selection ticked) const {
  ticked.is_quick = quick_->isChecked();
  ticked.tries_neighbours = initial_.selection.tries_neighbours;
  ticked.model = model_->choices();
  ticked.times_whole_models = end_to_end_->isChecked();
  ticked.training = trains_->isChecked();
  ticked.quantizes = quantizes_->isChecked();
  ticked.choices.dtypes = dtypes_->chosen();
  ticked.choices.layouts = layouts_->chosen();
  ticked.choices.impls = impls_->chosen();
  if (!ticked.choices.impls.empty() && !choice_in(*baseline_).empty()) {
    add_once(ticked.choices.impls, choice_in(*baseline_));
  }
  ticked.choices.tags = tags_->chosen();
  ticked.choices.out_dtypes = initial_.selection.choices.out_dtypes;
  ticked.tries_every_configuration = initial_.selection.tries_every_configuration;
  ticked.filter = filter_->text().toStdString();
  if (!batches_->text().trimmed().isEmpty()) {
    ticked.batches = parse_series(batches_->text().replace(' ', ',').toStdString(), "the batch", 1,
                                  max_dimension);
  }
  std::ranges::transform(split(sweeps_->text().toStdString(), ';'),
                         std::back_inserter(ticked.sweeps), parse_sweep);
  return ticked;
}

RunRequest SettingsForm::request() const {
  const DeviceInfo& device = devices_->device();
  DeviceOptions options = workers_->options_for(device.host);
  options.threads = threads_->value();
  options.workspace_limit = bytes_in(*workspace_, initial_.settings.device.workspace_limit);
  if (device.id != "cpu") {
    options.isa.clear();
  }
  RunSettings settings{.device = options,
                       .max_time_s = max_time_->value(),
                       .seed = parse_integer(trim(seed_->text().toStdString()), "the seed", 0,
                                             std::numeric_limits<std::int64_t>::max()),
                       .memory_budget = bytes_in(*budget_, initial_.settings.memory_budget),
                       .check_seed = initial_.settings.check_seed,
                       .baseline_impl = choice_in(*baseline_)};
  data_->store_in(settings);
  const std::string commit = commit_->text().trimmed().toStdString();
  return {.device = device,
          .settings = settings,
          .label = label_->text().toStdString(),
          .history = initial_.history_path(),
          .explores = initial_.explores,
          .commit = commit.empty() ? std::nullopt : std::optional(commit)};
}

}  // namespace opscope::gui
