#include "gui/shell/run_conductor.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/supervisor/machines.h"
#include "engine/wording/labels.h"
#include "gui/benchmark/benchmark_page.h"
#include "gui/compare/compare_page.h"
#include "gui/report/results_view.h"
#include "gui/widgets/task_queue.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

RunConductor::RunConductor(BenchmarkPage& benchmark, ComparePage& compare)
    : benchmark_(&benchmark), compare_(&compare) {
  connect(benchmark_, &BenchmarkPage::rerun_wanted, this, &RunConductor::run_selection);
  connect(benchmark_, &BenchmarkPage::watched_kernel_saved, this, [this] {
    if (is_running() && is_of_selection_) {
      stop();
    }
  });
}

RunConductor::Call RunConductor::measure(RunRequest request, bool is_for_comparison,
                                         const std::stop_token& stop) {
  ResultsView* const view = &benchmark_->results();
  RecordingObserver observer;
  observer.most_cases_with_samples = is_for_comparison ? SIZE_MAX : 5000;
  observer.on_start = [&](const Run& run) {
    request.cases = std::vector<Case>();  // The run has its own by now.
    call_later(this, [view, copy = std::make_shared<Run>(run)] { view->begin_run(copy); });
  };
  observer.on_result = [&](std::size_t position, const Result& result) {
    call_later(this, [view, position, result] { view->set_result(position, result); });
  };
  observer.on_progress = [&](const Progress& progress) {
    call_later(this, [this, view, progress] {
      tell_progress(progress, "Round", to_qt(view->run()->cases[progress.position].name));
    });
  };
  observer.on_warning = std::bind_front(&RunConductor::warn, this);
  const auto recorded =
      freed_elsewhere(std::make_shared<const RecordedRun>(record_run(request, observer, stop)));
  return [this, recorded] { finish(*recorded); };
}

RunConductor::Call RunConductor::measure_sides(const PairedRequest& request,
                                               const std::stop_token& stop) {
  PairedRecordingObserver observer;
  observer.on_start = [&](const Sides<Run>& runs) {
    call_later(this, [this, runs, left_out = request.left_out] {
      compare_->begin_sides(runs);
      if (left_out > 0) {
        emit warned(to_qt("left out: " + counted(left_out, "case") + " that only one side has"));
      }
    });
  };
  observer.on_result = [&](std::size_t side, std::size_t position, const Result& result) {
    call_later(this, [=, this] { compare_->set_side_result(side, position, result); });
  };
  observer.on_progress = [&](const Progress& progress) {
    const QString name = to_qt(request.plan.sides[0].cases[progress.position].name);
    call_later(this, [this, progress, name] { tell_progress(progress, "Pair", name); });
  };
  observer.on_warning = std::bind_front(&RunConductor::warn, this);
  return [this, recorded = record_paired(request, observer, stop)] { finish_sides(recorded); };
}

void RunConductor::warn(std::string_view warning) {
  call_later(this, [this, text = to_qt(warning)] { emit warned(text); });
}

void RunConductor::finish(const RecordedRun& recorded) {
  const RunInfo& info = recorded.run.info;
  benchmark_->results().set_info(info);
  const bool was_for_comparison = compare_->take_repetition(recorded.run);
  if (!tell_trouble(recorded) && was_for_comparison) {
    emit comparison_completed();
  }
  end(to_qt(run_title(info) + ' ' + std::string(name_of(info.state)) + ": " +
            status_counts(recorded.run)));
}

void RunConductor::finish_sides(const Sides<RecordedRun>& recorded) {
  const auto& [a, b] = recorded;
  compare_->end_sides({a.run, b.run});
  tell_trouble(a.save_error.empty() ? b : a);
  end(QString("Runs %1 and %2 %3")
          .arg(a.run.info.id)
          .arg(b.run.info.id)
          .arg(to_qt(name_of(b.run.info.state))));
}

void RunConductor::tell_progress(const Progress& progress, const char* step,
                                 const QString& case_name) {
  const QString status = QString("%1 left. %2 %3 of %4")
                             .arg(to_qt(format_duration(progress.seconds_left)), step,
                                  QString::number(progress.round), case_name);
  emit progressed(progress.fraction, stopping_ ? "Stopping…" : status);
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
  begin(*benchmark_,
        [this, make_request, is_awaited = compare_->awaits_a_run()](const std::stop_token& stop) {
          return measure(make_request(stop), is_awaited, stop);
        });
}

void RunConductor::start_paired(const PairedRequestMaker& make_request) {
  begin(*compare_, [this, make_request](const std::stop_token& stop) {
    return measure_sides(make_request(stop), stop);
  });
}

void RunConductor::begin(Page& shown_on, std::function<Call(const std::stop_token&)> work) {
  thread_ = std::jthread([this, work = std::move(work)](const std::stop_token& stop) {
    const auto failure = [this](const QString& message) -> Call {
      return [this, message] {
        emit failed(message);
        end("The run did not start");
      };
    };
    Call tell;
    try {
      tell = work(stop);
    } catch (const Stopped&) {
      tell = [this] { end("Stopped before the run began"); };
    } catch (const NotDeployed& error) {
      tell = failure("The server " + to_qt(error.finding()) +
                     ". To copy this one there, choose Add server… in the device list.");
    } catch (const std::exception& error) {
      tell = failure(to_qt(error.what()));
    }
    call_later(this, [this, tell = std::move(tell)] {
      thread_.join();
      tell();
    });
  });
  stopping_ = is_of_selection_ = false;
  emit began(&shown_on);
  emit said("Preparing…");
}

void RunConductor::stop() {
  stopping_ = true;
  thread_.request_stop();
  emit said("Stopping…");
}

void RunConductor::end(const QString& status) {
  compare_->await_nothing();
  emit said(status);
  emit ended();
}

}  // namespace opscope::gui
