#include "gui/compare/compare_page.h"

#include <QAbstractTextDocumentLayout>
#include <QComboBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>
#include <QTextBlock>
#include <QTextDocument>
#include <QtMath>
#include <algorithm>
#include <utility>

#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/kernel_dialogs.h"
#include "gui/charts/chart_view.h"
#include "gui/history/run_list.h"
#include "gui/widgets/code_view.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/table_view.h"

namespace opscope::gui {
namespace {

/// Takes what `text`, in the lower pane, lacks from the upper one, which keeps a third of the room.
/// It gives none back, so that the list does not jump from one comparison to the next.
void make_room_for(const QPlainTextEdit& text, QSplitter& panes) {
  const QTextDocument& document = *text.document();
  double needed = 2 * document.documentMargin() + 2;
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    needed += document.documentLayout()->blockBoundingRect(block).height();
  }
  const QList<int> sizes = panes.sizes();
  const int taken =
      std::min(qCeil(needed) - text.viewport()->height(), sizes[0] - (sizes[0] + sizes[1]) / 3);
  if (taken > 0) {
    panes.setSizes({sizes[0] - taken, sizes[1] + taken});
  }
}

}  // namespace

ComparePage::ComparePage(std::filesystem::path history)
    : Page(Qt::Horizontal),
      history_(std::move(history)),
      list_(new RunList("compared_runs", history_, pair_to_compare)),
      reference_(named("reference", new QComboBox, "The run that the others are compared with")),
      threshold_(make_threshold_box(default_threshold)),
      settle_(make_button(
          "settle", "Sett&le with A/B", this, &ComparePage::ask_to_settle,
          "Let the set-ups of two runs from one machine take turns at their unclear cases")),
      again_(make_button("again", "Measure &these again", this, &ComparePage::ask_to_measure_again,
                         "Measure the unclear cases of the newest run again, for twice as long")),
      summary_(make_read_only_text("summary", "What differs, and the summary")),
      below_(new QStackedWidget),
      hint_(make_hint({})),
      samples_(named("samples", new ChartView({}))),
      beside_(new QTabWidget),
      panel_(new ReportPanel("verdicts", beside_, 360)),
      diff_(new CodeView("diff")),
      left_(make_splitter(Qt::Vertical, list_, make_summary(), {470, 230})) {
  left_->setStretchFactor(0, 1);
  beside_->setDocumentMode(true);
  // Otherwise Tab would stop short at the bar while that is hidden.
  beside_->setFocusProxy(nullptr);
  beside_->setFocusPolicy(Qt::NoFocus);
  beside_->tabBar()->setAccessibleName("Samples or source diff");
  beside_->addTab(samples_, "Samples");
  beside_->addTab(diff_, "Source diff");
  diff_->setAccessibleName("What differs in the kernels' sources");
  panel_->table().setAccessibleName("Verdicts");
  below_->addWidget(hint_);
  below_->addWidget(panel_);
  set_panes(left_, below_, {360, 900});
  connect(left_, &QSplitter::splitterMoved, this, [this] { has_users_split_ = true; });
  connect(list_, &RunList::failed, this, &Page::failed);
  connect(list_, &RunList::listed, this, &ComparePage::follow_list);

  connect(list_, &RunList::selection_changed, this, &ComparePage::load_picked);
  connect(reference_, &QComboBox::currentIndexChanged, this, &ComparePage::compare);
  connect(threshold_, &QDoubleSpinBox::valueChanged, this, &ComparePage::compare);
  connect(&redraw_, &QTimer::timeout, this, &ComparePage::show_sides);
  connect(panel_, &ReportPanel::case_selected, this, &ComparePage::show_samples);
  connect(panel_, &ReportPanel::shown, this, [this] {
    if (panel_->has_report()) {
      show_samples();
    } else {
      show_hint("These runs cannot be compared.");
    }
  });
}

QWidget* ComparePage::make_summary() {
  reference_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  QHBoxLayout* const row = make_row({make_buddy("B&ase", reference_),
                                     {reference_, 1},
                                     make_buddy("Thre&shold", threshold_),
                                     threshold_});
  return make_pane(make_column({row, summary_, make_row({spring, settle_, again_})}));
}

void ComparePage::reload() {
  list_->reload();
}

void ComparePage::finish_work() {
  list_->finish();
  panel_->finish();
}

void ComparePage::follow_list() {
  const std::vector<RunInfo>& all = list_->all();
  follow_ups_.keep_only(all);
  const auto pinned = std::ranges::find(all, true, &RunInfo::is_baseline);
  baseline_ = pinned == all.end() ? std::nullopt : std::optional(*pinned);
  // The history may lack some of what the sides have, so they outlast one listing.
  if (sides_ && sides_->front().info.state != RunState::running && listings_since_sides_++ > 0) {
    sides_.reset();
  }
}

void ComparePage::set_busy(bool busy) {
  busy_ = busy;
  list_->set_busy(busy);
  const bool can_ask =
      !busy && report_ && report_->compared().comparisons.back().count(Change::unclear) > 0;
  again_->setEnabled(can_ask && !report_->compared().comparisons.back().paired);
  settle_->setEnabled(can_ask && runs_.size() == 2 && runs_[0].host == runs_[1].host);
}

void ComparePage::pick(const std::vector<std::int64_t>& ids) {
  list_->reload([ids](std::span<const RunInfo>, History&) { return ids; });
}

void ComparePage::pick_named(const std::vector<std::string>& names) {
  list_->reload([names](std::span<const RunInfo>, History& history) {
    return mapped<std::int64_t>(names, [&](const std::string& name) { return history.find(name); });
  });
}

void ComparePage::load_picked() {
  std::vector<RunInfo> picked = list_->selected();
  if (picked.size() == 1 && baseline_ && picked[0].id != baseline_->id) {
    picked.push_back(*baseline_);
  }
  if (picked.size() < 2 || picked.size() > max_runs) {
    show_hint(
        list_->all().size() < 2
            ? "A comparison needs two runs. Make them on the Benchmark page (Ctrl+1),\n"
              "let two set-ups take turns (Ctrl+T), or import another machine's history (Ctrl+I)."
            : QString("Select 2 to %1 runs that share cases, with Ctrl+click. They may be from any "
                      "devices.\n"
                      "With a baseline pinned on the History page, one is enough.")
                  .arg(max_runs));
    return;
  }
  std::ranges::reverse(picked);
  const bool are_new = !std::ranges::equal(picked, runs_, {}, &RunInfo::uuid, &RunInfo::uuid);
  runs_ = std::move(picked);
  if (are_new && runs_.size() == 2 && are_paired(runs_[0], runs_[1])) {
    const QSignalBlocker quiet(threshold_);
    threshold_->setValue(100 * runs_[0].pairing->question.threshold);
  }
  const std::int64_t pinned = baseline_ ? baseline_->id : 0;
  const QVariant base = are_new || pinned != pinned_when_loaded_
                            ? QVariant::fromValue<qlonglong>(pinned)
                            : reference_->currentData();
  pinned_when_loaded_ = pinned;
  {
    const QSignalBlocker quiet(reference_);
    reference_->clear();
    for (const RunInfo& run : runs_) {
      reference_->addItem(to_qt(run_title(run)), QVariant::fromValue<qlonglong>(run.id));
    }
    reference_->setCurrentIndex(std::max(reference_->findData(base), 0));
  }
  compare();
}

void ComparePage::compare() {
  if (runs_.empty()) {
    return;
  }
  ComparisonJob job{history_, runs_, threshold_->value() / 100, follow_ups_,
                    sides_ ? std::make_shared<const Sides<Run>>(*sides_) : nullptr};
  const auto first = job.runs.begin() + reference_->currentIndex();
  std::rotate(job.runs.begin(), first, first + 1);
  const auto make = [this, job] {
    const ComparisonJob::Outcome outcome = job.compare();
    ReportSource source = source_of(outcome.report);
    source.on_shown = [this, outcome] { show_outcome(outcome); };
    return source;
  };
  const std::vector<std::string> uuids = names_of(job.runs, &RunInfo::uuid);
  if (uuids == std::exchange(shown_uuids_, uuids)) {
    panel_->show_newer(make);
  } else {
    panel_->show_new(make);
  }
}

void ComparePage::show_outcome(const ComparisonJob::Outcome& outcome) {
  report_ = outcome.report;
  summary_->setPlainText(to_qt(outcome.heading).trimmed());
  if (!has_users_split_) {
    make_room_for(*summary_, *left_);
  }
  show_diff(to_qt(outcome.source_diffs));
  below_->setCurrentIndex(1);
  set_busy(busy_);
}

void ComparePage::show_diff(const QString& diff) {
  if (diff != diff_->toPlainText()) {
    beside_->setCurrentIndex(diff.isEmpty() ? 0 : 1);
  }
  beside_->tabBar()->setHidden(diff.isEmpty());
  diff_->show_diff(diff);
}

void ComparePage::show_hint(const QString& text) {
  panel_->clear();
  runs_.clear();
  shown_uuids_.clear();
  report_.reset();
  reference_->clear();
  summary_->clear();
  hint_->setText(text);
  below_->setCurrentIndex(0);
  set_busy(busy_);
  emit report_changed();
}

void ComparePage::show_samples() {
  if (report_) {
    const std::size_t position = panel_->selected_case().value_or(0);
    samples_->set_chart(std::make_shared<const Chart>(
        distribution_chart(report_->label_of(position), report_->results_of(position))));
  }
}

void ComparePage::ask_to_measure_again() {
  RunInfo newest = report_->compared().runs.back().info;
  if (!allows_kernels(this, newest)) {
    return;
  }
  follow_ups_.expect_for({newest.uuid});
  emit run_wanted([report = report_, newest, path = history_](const std::stop_token& stop) {
    const RunComparisons& compared = report->compared();
    return request_to_measure_again({newest, compared.runs.back().cases},
                                    compared.comparisons.back().open_cases(compared.runs.back()),
                                    path, stop);
  });
}

void ComparePage::ask_to_settle() {
  const std::shared_ptr<const ComparisonReport> report = report_;
  Sides<RunInfo> infos{report->compared().runs[0].info, report->compared().runs[1].info};
  if (!allows_kernels(this, infos[0]) || !allows_kernels(this, infos[1])) {
    return;
  }
  follow_ups_.expect_for({infos[0].uuid, infos[1].uuid});
  emit turns_wanted([report, infos, path = history_](const std::stop_token& stop) {
    const RunComparisons& compared = report->compared();
    return request_to_settle({infos[0], compared.runs[0].cases}, {infos[1], compared.runs[1].cases},
                             compared.comparisons[0], path, stop);
  });
}

bool ComparePage::take_repetition(const Run& run) {
  if (!follow_ups_.expects(1)) {
    return false;
  }
  follow_ups_.take({run});
  compare();
  return follow_ups_.are_for(runs_);
}

void ComparePage::await_nothing() {
  follow_ups_.expect_for({});
}

void ComparePage::begin_sides(const Sides<Run>& sides) {
  sides_ = sides;
  listings_since_sides_ = 0;
  if (follow_ups_.expects(sides.size())) {
    reload();
    show_sides();
  } else {
    pick({sides[0].info.id, sides[1].info.id});
  }
}

void ComparePage::set_side_result(std::size_t side, std::size_t position, const Result& result) {
  Run& run = sides_.value()[side];
  const bool is_first = side == 0 && run.info.results == 0;
  run.set_result(position, result);
  redraw_.request(panel_->last_work(), is_first);
}

void ComparePage::end_sides(const Sides<Run>& sides) {
  redraw_.stop();
  sides_ = sides;
  reload();
  show_sides();
}

void ComparePage::show_sides() {
  const Sides<Run>& sides = sides_.value();
  const bool settles = follow_ups_.expects(sides.size());
  if (settles) {
    follow_ups_.take({sides[0], sides[1]});
  }
  const auto is_a_side = [&](const RunInfo& picked) {
    return picked.uuid == sides[0].info.uuid || picked.uuid == sides[1].info.uuid;
  };
  if (settles || std::ranges::any_of(runs_, is_a_side)) {
    compare();
  }
}

}  // namespace opscope::gui
