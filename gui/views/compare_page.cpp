#include "gui/views/compare_page.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QHBoxLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QStackedWidget>

#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/model/labels.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/run_list.h"
#include "gui/views/table_view.h"

namespace opscope::gui {
namespace {

enum ChartNumber : std::uint8_t { ratio_chart, times_chart, samples_chart };

}  // namespace

ComparePage::ComparePage(std::filesystem::path history)
    : Page(Qt::Vertical),
      history_(std::move(history)),
      list_(new RunList("compared_runs")),
      reference_(new QComboBox),
      threshold_(new QDoubleSpinBox),
      again_(new QPushButton("Measure &these again")),
      summary_(new QPlainTextEdit),
      below_(new QStackedWidget),
      hint_(make_hint({})),
      panel_(new ReportPanel(*this, "verdicts")),
      samples_(new ChartView({})) {
  auto* const top = new QSplitter;
  top->addWidget(list_);
  top->addWidget(make_summary());
  top->setSizes({760, 500});
  auto* const across = new QSplitter;
  across->addWidget(panel_);
  across->addWidget(samples_);
  across->setStretchFactor(0, 1);
  across->setSizes({920, 340});
  samples_->setObjectName("samples");
  samples_->setAccessibleName("Samples of the selected case");
  panel_->table().setAccessibleName("Verdicts");
  below_->addWidget(hint_);
  below_->addWidget(across);
  addWidget(top);
  addWidget(below_);
  setStretchFactor(1, 1);
  setSizes({170, 530});

  connect(list_, &RunList::selection_changed, this, &ComparePage::load_picked);
  connect(reference_, &QComboBox::currentIndexChanged, this, &ComparePage::compare);
  connect(threshold_, &QDoubleSpinBox::valueChanged, this, &ComparePage::compare);
  connect(again_, &QPushButton::clicked, this, &ComparePage::ask_to_measure_again);
  connect(&panel_->table(), &TableView::selection_changed, this, &ComparePage::show_samples);
}

QWidget* ComparePage::make_summary() {
  reference_->setObjectName("reference");
  reference_->setToolTip("The run that the others are compared with");
  reference_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  threshold_->setObjectName("threshold");
  threshold_->setToolTip("The least change that counts");
  threshold_->setDecimals(1);
  threshold_->setSuffix("%");
  threshold_->setValue(100 * default_threshold);
  threshold_->setKeyboardTracking(false);
  again_->setObjectName("again");
  again_->setToolTip("Measure the unclear cases of the newest run again, for twice as long");
  summary_->setObjectName("summary");
  summary_->setAccessibleName("What differs, and the summary");
  summary_->setReadOnly(true);
  summary_->setTabChangesFocus(true);

  auto* const row = new QHBoxLayout;
  row->addSpacing(12);
  row->addWidget(make_buddy("B&ase", reference_));
  row->addWidget(reference_, 1);
  row->addWidget(make_buddy("Thre&shold", threshold_));
  row->addWidget(threshold_);
  row->addWidget(again_);
  auto* const box = new QWidget;
  auto* const layout = new QVBoxLayout(box);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addLayout(row);
  layout->addWidget(summary_);
  return box;
}

void ComparePage::reload() {
  std::vector<RunInfo> all;
  try {
    all = History(history_, History::Access::read).list();
  } catch (const InputError& error) {
    emit failed(to_qt(error.what()));
  }
  stored_runs_ = all.size();
  std::erase_if(repetitions_, [&](const Repetition& own) {
    return std::ranges::find(all, own.run.info.uuid, &RunInfo::uuid) == all.end();
  });
  const auto pinned = std::ranges::find(all, true, &RunInfo::is_baseline);
  baseline_ = pinned == all.end() ? std::nullopt : std::optional(pinned->id);
  {
    const QSignalBlocker quiet(list_);
    list_->set_runs(all);
    if (list_->selected().empty() && all.size() > 1) {
      list_->select({all[0].id, all[0].is_baseline ? all[1].id : baseline_.value_or(all[1].id)});
    }
  }
  load_picked();
}

void ComparePage::set_busy(bool busy) {
  busy_ = busy;
  again_->setEnabled(!busy && !unclear_cases().empty());
}

void ComparePage::pick(const std::vector<std::int64_t>& ids) {
  list_->select(ids);
}

void ComparePage::load_picked() {
  std::vector<std::int64_t> ids = ids_of(list_->selected());
  if (ids.size() == 1 && baseline_) {
    add_once(ids, *baseline_);
  }
  if (ids.size() < 2 || ids.size() > max_runs) {
    show_hint(
        stored_runs_ < 2
            ? "A comparison needs two runs. Make them on the Benchmark page (Ctrl+1),\n"
              "or import another machine's history (Ctrl+I)."
            : QString("Select 2 to %1 runs above, with Ctrl+click. They may be from any devices.\n"
                      "With a baseline pinned on the History page, one is enough.")
                  .arg(max_runs));
    return;
  }
  runs_.clear();
  joined_.clear();
  try {
    History history(history_, History::Access::read);
    for (const std::int64_t id : ids) {
      runs_.insert(runs_.begin(), history.load(id));
    }
  } catch (const InputError& error) {
    show_hint(to_qt(error.what()));
    return;
  }
  for (const Repetition& repetition : repetitions_) {
    join_to_asker(repetition);
  }
  {
    const QSignalBlocker quiet(reference_);
    reference_->clear();
    for (const Run& run : runs_) {
      reference_->addItem(to_qt(run_title(run.info)), QVariant::fromValue<qlonglong>(run.info.id));
    }
    reference_->setCurrentIndex(
        std::max(reference_->findData(QVariant::fromValue<qlonglong>(baseline_.value_or(0))), 0));
  }
  compare();
}

void ComparePage::compare() {
  if (runs_.empty()) {
    return;
  }
  std::vector<Run> ordered = runs_;
  const auto first = ordered.begin() + reference_->currentIndex();
  std::rotate(ordered.begin(), first, first + 1);
  panel_->table().select_row(std::nullopt);
  report_.emplace(RunComparisons(std::move(ordered), threshold_->value() / 100));
  summary_->setPlainText(to_qt(report_->heading() + joined_).trimmed());
  panel_->offer_charts({"Ratio", "Times", "Samples of the selected case"},
                       panel_->has_report() ? panel_->chosen_chart() : 0);
  panel_->table().set_table({});
  panel_->table().set_table(report_->table());
  panel_->redraw_chart();
  show_samples();
  below_->setCurrentIndex(1);
  set_busy(busy_);
  emit report_changed();
}

void ComparePage::show_hint(const QString& text) {
  panel_->table().select_row(std::nullopt);
  panel_->offer_charts({}, 0);
  runs_.clear();
  report_.reset();
  reference_->clear();
  summary_->clear();
  hint_->setText(text);
  below_->setCurrentIndex(0);
  set_busy(busy_);
  emit report_changed();
}

void ComparePage::show_samples() {
  samples_->set_chart(chart(samples_chart, panel_->table().selected_row()));
  if (panel_->chosen_chart() == samples_chart) {
    panel_->redraw_chart();
  }
}

std::vector<Case> ComparePage::unclear_cases() const {
  return report_
             ? report_->compared().comparisons.back().unclear_cases(report_->compared().runs.back())
             : std::vector<Case>();
}

void ComparePage::ask_to_measure_again() {
  const Run& newest = report_->compared().runs.back();
  asker_ = newest.info.uuid;
  emit run_wanted([newest, cases = unclear_cases(), path = history_](const std::stop_token& stop) {
    return request_to_measure_again(newest, cases, path, stop);
  });
}

bool ComparePage::take_repetition(const Run& run) {
  if (!asker_) {
    return false;
  }
  repetitions_.push_back({*asker_, run});
  const bool is_shown = join_to_asker(repetitions_.back());
  if (is_shown) {
    compare();
  }
  return is_shown;
}

bool ComparePage::join_to_asker(const Repetition& repetition) {
  const auto picked = [this](const std::string& uuid) {
    return std::ranges::find(runs_, uuid, [](const Run& own) { return own.info.uuid; });
  };
  const RunInfo& info = repetition.run.info;
  const auto asker = picked(repetition.asker);
  // Beside its own repetition, a run keeps its results, or they would be compared with themselves.
  if (asker == runs_.end() || picked(info.uuid) != runs_.end()) {
    return false;
  }
  asker->take_results_of(repetition.run);
  joined_ += counted(info.results, "unclear case") + " measured again in run " +
             std::to_string(info.id) + '\n';
  return true;
}

Chart ComparePage::chart(std::size_t index, std::optional<std::size_t> selected) const {
  if (index == samples_chart) {
    return report_->distribution_chart(selected.value_or(0));
  }
  return index == ratio_chart ? report_->ratio_chart() : report_->times_chart();
}

std::string ComparePage::describe_row(std::size_t position) const {
  return report_->describe_row(position);
}

std::string ComparePage::csv() const {
  return encode_comparisons(report_->compared(), Encoding::csv);
}

std::string ComparePage::html() const {
  return comparison_html(*report_);
}

std::string ComparePage::file_stem() const {
  return "opscope-compare" +
         join(names_of(report_->compared().runs,
                       [](const Run& run) { return std::to_string(run.info.id); }),
              "-");
}

}  // namespace opscope::gui
