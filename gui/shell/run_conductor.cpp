#include "gui/shell/run_conductor.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/benchmark_page.h"
#include "gui/compare/compare_page.h"
#include "gui/report/results_view.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

RunConductor::RunConductor(BenchmarkPage& benchmark, ComparePage& compare)
    : benchmark_(&benchmark), compare_(&compare) {
  connect_plain_runs();
  connect_sides();
  connect(benchmark_, &BenchmarkPage::rerun_wanted, this, &RunConductor::run_selection);
  connect(benchmark_, &BenchmarkPage::watched_kernel_saved, this, [this] {
    if (is_running() && is_of_selection_) {
      stop();
    }
  });
}

void RunConductor::connect_plain_runs() {
  ResultsView* const view = &benchmark_->results();
  connect(&worker_, &RunWorker::started, view, &ResultsView::begin_run);
  connect(&worker_, &RunWorker::measured, view, &ResultsView::set_result);
  connect(&worker_, &RunWorker::progressed, this, [this, view](const Progress& progress) {
    tell_progress(progress, "Round", to_qt(view->run()->cases[progress.position].name));
  });
  connect(&worker_, &RunWorker::warned, this, &RunConductor::warned);
  connect(&worker_, &RunWorker::finished, this, [this, view](const RecordedRun& recorded) {
    const RunInfo& info = recorded.run.info;
    view->set_info(info);
    const bool was_for_comparison = compare_->take_repetition(recorded.run);
    if (!tell_trouble(recorded) && was_for_comparison) {
      emit comparison_completed();
    }
    end(to_qt(run_title(info) + ' ' + std::string(name_of(info.state)) + ": " +
              status_counts(recorded.run)));
  });
  connect(&worker_, &RunWorker::failed, this, [this](const QString& message) {
    emit failed(message);
    end("The run did not start");
  });
  connect(&worker_, &RunWorker::cancelled, this, [this] { end("Stopped before the run began"); });
}

void RunConductor::connect_sides() {
  connect(
      &worker_, &RunWorker::sides_started, this,
      [this](const Sides<Run>& runs, std::size_t left_out) {
        compare_->begin_sides(runs);
        if (left_out > 0) {
          emit warned(to_qt("left out: " + counted(left_out, "case") + " that only one side has"));
        }
      });
  connect(&worker_, &RunWorker::side_measured, compare_, &ComparePage::set_side_result);
  connect(&worker_, &RunWorker::sides_progressed, this,
          [this](const Progress& progress, const QString& name) {
            tell_progress(progress, "Pair", name);
          });
  connect(&worker_, &RunWorker::sides_finished, this, [this](const Sides<RecordedRun>& recorded) {
    const auto& [a, b] = recorded;
    compare_->end_sides({a.run, b.run});
    tell_trouble(a.save_error.empty() ? b : a);
    end(QString("Runs %1 and %2 %3")
            .arg(a.run.info.id)
            .arg(b.run.info.id)
            .arg(to_qt(name_of(b.run.info.state))));
  });
}

void RunConductor::tell_progress(const Progress& progress, const char* step,
                                 const QString& case_name) {
  emit progressed(progress.fraction);
  if (!stopping_) {
    emit said(QString("%1 left. %2 %3 of %4")
                  .arg(to_qt(format_duration(progress.seconds_left)), step,
                       QString::number(progress.round), case_name));
  }
}

bool RunConductor::tell_trouble(const RecordedRun& recorded) {
  if (!recorded.save_error.empty()) {
    emit left_unsaved();
    emit failed(to_qt(recorded.save_error) +
                ". The results are still here: export them to keep them.");
  } else if (!recorded.interruption.empty()) {
    emit failed(to_qt(recorded.interruption));
  }
  return !recorded.save_error.empty() || !recorded.interruption.empty();
}

void RunConductor::run_selection() {
  if (const RequestMaker make_request =
          is_running() ? RequestMaker() : benchmark_->request_maker()) {
    start(make_request);
    is_of_selection_ = true;
  }
}

void RunConductor::start(const RequestMaker& make_request) {
  worker_.start(make_request);
  begin(*benchmark_);
}

void RunConductor::start_paired(const PairedRequestMaker& make_request) {
  worker_.start_paired(make_request);
  begin(*compare_);
}

void RunConductor::begin(Page& shown_on) {
  stopping_ = is_of_selection_ = false;
  emit began(&shown_on);
  emit said("Preparing…");
}

void RunConductor::stop() {
  stopping_ = true;
  worker_.stop();
  emit said("Stopping…");
}

void RunConductor::end(const QString& status) {
  compare_->await_nothing();
  emit said(status);
  emit ended();
}

}  // namespace opscope::gui
