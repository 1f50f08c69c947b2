#include "gui/views/compare_page.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>
#include <utility>

#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/model/labels.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "gui/charts/chart_view.h"
#include "gui/views/code_view.h"
#include "gui/views/form_rows.h"
#include "gui/views/kernel_dialogs.h"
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
      threshold_(make_threshold_box(default_threshold)),
      settle_(new QPushButton("Sett&le with A/B")),
      again_(new QPushButton("Measure &these again")),
      summary_(new QPlainTextEdit),
      below_(new QStackedWidget),
      hint_(make_hint({})),
      panel_(new ReportPanel(*this, "verdicts")),
      samples_(new ChartView({})),
      beside_(new QTabWidget),
      diff_(new CodeView("diff")) {
  auto* const top = new QSplitter;
  top->addWidget(list_);
  top->addWidget(make_summary());
  top->setSizes({760, 500});
  auto* const across = new QSplitter;
  across->addWidget(panel_);
  beside_->setDocumentMode(true);
  // Otherwise Tab would stop short at the bar while that is hidden.
  beside_->setFocusProxy(nullptr);
  beside_->setFocusPolicy(Qt::NoFocus);
  beside_->tabBar()->setAccessibleName("Samples or source diff");
  beside_->addTab(samples_, "Samples");
  beside_->addTab(diff_, "Source diff");
  diff_->setAccessibleName("What differs in the kernels' sources");
  across->addWidget(beside_);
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
  setSizes({200, 500});

  connect(list_, &RunList::selection_changed, this, &ComparePage::load_picked);
  connect(reference_, &QComboBox::currentIndexChanged, this, &ComparePage::compare);
  connect(threshold_, &QDoubleSpinBox::valueChanged, this, &ComparePage::compare);
  connect(&redraw_, &QTimer::timeout, this, &ComparePage::show_sides);
  connect(settle_, &QPushButton::clicked, this, &ComparePage::ask_to_settle);
  connect(again_, &QPushButton::clicked, this, &ComparePage::ask_to_measure_again);
  connect(&panel_->table(), &TableView::selection_changed, this, &ComparePage::show_samples);
}

QWidget* ComparePage::make_summary() {
  reference_->setObjectName("reference");
  reference_->setToolTip("The run that the others are compared with");
  reference_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  settle_->setObjectName("settle");
  settle_->setToolTip(
      "Let the set-ups of two runs from one machine take turns at their unclear cases");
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
  auto* const buttons = new QHBoxLayout;
  buttons->addStretch();
  buttons->addWidget(settle_);
  buttons->addWidget(again_);
  auto* const box = new QWidget;
  auto* const layout = new QVBoxLayout(box);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addLayout(row);
  layout->addWidget(summary_);
  layout->addLayout(buttons);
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
  follow_ups_.keep_only(all);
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
  const bool can_ask = !busy && !unclear_cases().empty();
  again_->setEnabled(can_ask && !report_->compared().comparisons.back().paired);
  settle_->setEnabled(can_ask && runs_.size() == 2 && runs_[0].info.host == runs_[1].info.host);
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
              "let two set-ups take turns (Ctrl+T), or import another machine's history (Ctrl+I)."
            : QString("Select 2 to %1 runs above, with Ctrl+click. They may be from any devices.\n"
                      "With a baseline pinned on the History page, one is enough.")
                  .arg(max_runs));
    return;
  }
  const std::vector<Run> shown = std::exchange(runs_, {});
  precedents_ = {};
  try {
    History history(history_, History::Access::read);
    for (const std::int64_t id : ids) {
      runs_.insert(runs_.begin(), history.load(id));
    }
  } catch (const InputError& error) {
    show_hint(to_qt(error.what()));
    return;
  }
  const auto uuid = [](const Run& run) { return run.info.uuid; };
  const bool are_new = !std::ranges::equal(shown, runs_, {}, uuid, uuid);
  if (are_new) {
    panel_->table().select_row(std::nullopt);
  }
  if (are_new && runs_.size() == 2 && are_paired(runs_[0].info, runs_[1].info)) {
    const QSignalBlocker quiet(threshold_);
    threshold_->setValue(100 * usual_threshold(runs_));
  }
  const QVariant base = are_new || baseline_ != pinned_when_loaded_
                            ? QVariant::fromValue<qlonglong>(baseline_.value_or(0))
                            : reference_->currentData();
  pinned_when_loaded_ = baseline_;
  {
    const QSignalBlocker quiet(reference_);
    reference_->clear();
    for (const Run& run : runs_) {
      reference_->addItem(to_qt(run_title(run.info)), QVariant::fromValue<qlonglong>(run.info.id));
    }
    reference_->setCurrentIndex(std::max(reference_->findData(base), 0));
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
  if (precedents_.first != ordered.front().info.id) {
    try {
      precedents_ = {ordered.front().info.id,
                     History(history_, History::Access::read).precedents(ordered)};
    } catch (const InputError& error) {
      show_hint(to_qt(error.what()));
      return;
    }
  }
  joined_ = follow_ups_.apply(ordered);
  // The rows stay where they are as long as the base does.
  const bool has_same_base =
      report_ && report_->compared().runs.front().info.uuid == ordered.front().info.uuid;
  const auto selected = has_same_base ? panel_->table().selected_row() : std::nullopt;
  panel_->table().select_row(std::nullopt);
  report_.emplace(
      RunComparisons(std::move(ordered), threshold_->value() / 100, precedents_.second));
  summary_->setPlainText(to_qt(report_->heading() + joined_).trimmed());
  show_diff(to_qt(report_->source_diffs()));
  panel_->offer_charts({"Ratio", "Times", "Samples of the selected case"},
                       panel_->has_report() ? panel_->chosen_chart() : 0);
  panel_->table().set_table({});
  panel_->table().set_table(report_->table());
  panel_->table().select_row(selected);
  panel_->redraw_chart();
  show_samples();
  below_->setCurrentIndex(1);
  set_busy(busy_);
  emit report_changed();
}

void ComparePage::show_diff(const QString& diff) {
  if (diff != diff_->toPlainText()) {
    beside_->setCurrentIndex(diff.isEmpty() ? 0 : 1);
  }
  beside_->tabBar()->setHidden(diff.isEmpty());
  diff_->show_diff(diff);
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
  Run newest = report_->compared().runs.back();
  if (!allows_kernels(this, newest.info)) {
    return;
  }
  follow_ups_.expect_for({newest.info.uuid});
  emit run_wanted([newest, cases = unclear_cases(), path = history_](const std::stop_token& stop) {
    return request_to_measure_again(newest, cases, path, stop);
  });
}

void ComparePage::ask_to_settle() {
  RunComparisons compared = report_->compared();
  if (!allows_kernels(this, compared.runs[0].info) ||
      !allows_kernels(this, compared.runs[1].info)) {
    return;
  }
  follow_ups_.expect_for({compared.runs[0].info.uuid, compared.runs[1].info.uuid});
  emit turns_wanted([compared, path = history_](const std::stop_token& stop) {
    return request_to_settle(compared.runs[0], compared.runs[1], compared.comparisons[0], path,
                             stop);
  });
}

bool ComparePage::take_repetition(const Run& run) {
  const std::string before = joined_;
  if (follow_ups_.offer({run})) {
    compare();
  }
  return joined_ != before;
}

void ComparePage::await_nothing() {
  follow_ups_.expect_for({});
}

void ComparePage::begin_sides(const Sides<Run>& sides) {
  sides_ = sides;
  const bool settles = follow_ups_.offer({sides[0], sides[1]});
  reload();
  if (!settles) {
    pick({sides[0].info.id, sides[1].info.id});
  }
}

void ComparePage::set_side_result(std::size_t side, std::size_t position, const Result& result) {
  Run& run = sides_.value()[side];
  const bool is_first = side == 0 && run.info.results == 0;
  run.set_result(position, result);
  if (is_first) {
    redraw_.request_at_once();
  } else {
    redraw_.request();
  }
}

void ComparePage::end_sides(const Sides<Run>& sides) {
  redraw_.stop();
  sides_ = sides;
  reload();
  show_sides();  // The history may lack some of it.
  sides_.reset();
}

void ComparePage::show_sides() {
  const Sides<Run>& sides = sides_.value();
  bool is_shown = follow_ups_.offer({sides[0], sides[1]});
  for (Run& picked : runs_) {
    for (const Run& side : sides) {
      if (picked.info.uuid == side.info.uuid) {
        picked = side;
        is_shown = true;
      }
    }
  }
  if (is_shown) {
    compare();
  }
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
