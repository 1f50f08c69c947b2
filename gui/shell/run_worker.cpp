#include "gui/shell/run_worker.h"

#include "engine/supervisor/machines.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

void RunWorker::post(Call call) {
  QMetaObject::invokeMethod(this, std::move(call), Qt::QueuedConnection);
}

void RunWorker::warn(std::string_view warning) {
  post([this, text = to_qt(warning)] { emit warned(text); });
}

void RunWorker::start_thread(std::function<Call(const std::stop_token&)> work) {
  thread_ = std::jthread([this, work = std::move(work)](const std::stop_token& stop) {
    const auto failure = [this](const QString& message) -> Call {
      return [this, message] { emit failed(message); };
    };
    Call tell;
    try {
      tell = work(stop);
    } catch (const Stopped&) {
      tell = [this] { emit cancelled(); };
    } catch (const NotDeployed& error) {
      tell = failure("The server " + to_qt(error.finding()) +
                     ". To copy this one there, choose Add server… in the device list.");
    } catch (const std::exception& error) {
      tell = failure(to_qt(error.what()));
    }
    post([this, tell = std::move(tell)] {
      thread_.join();
      tell();
    });
  });
}

void RunWorker::start(RequestMaker make_request) {
  start_thread([this, make = std::move(make_request)](const std::stop_token& stop) -> Call {
    RunRequest request = make(stop);
    RecordingObserver observer;
    observer.most_cases_with_samples = 5000;
    observer.on_start = [&](const Run& run) {
      request.cases = std::vector<Case>();  // The run has its own by now.
      const auto copy = std::make_shared<Run>(run);
      post([this, copy] { emit started(copy); });
    };
    observer.on_result = [&](std::size_t position, const Result& result) {
      post([this, position, result] { emit measured(position, result); });
    };
    observer.on_progress = [&](const Progress& progress) {
      post([this, progress] { emit progressed(progress); });
    };
    observer.on_warning = std::bind_front(&RunWorker::warn, this);
    return [this, recorded = record_run(request, observer, stop)] { emit finished(recorded); };
  });
}

void RunWorker::start_paired(PairedRequestMaker make_request) {
  start_thread([this, make = std::move(make_request)](const std::stop_token& stop) -> Call {
    const PairedRequest request = make(stop);
    PairedRecordingObserver observer;
    observer.on_start = [&](const Sides<Run>& runs) {
      post([this, runs, left_out = request.left_out] { emit sides_started(runs, left_out); });
    };
    observer.on_result = [&](std::size_t side, std::size_t position, const Result& result) {
      post([this, side, position, result] { emit side_measured(side, position, result); });
    };
    observer.on_progress = [&](const Progress& progress) {
      post([this, progress, name = to_qt(request.plan.sides[0].cases[progress.position].name)] {
        emit sides_progressed(progress, name);
      });
    };
    observer.on_warning = std::bind_front(&RunWorker::warn, this);
    return [this, recorded = record_paired(request, observer, stop)] {
      emit sides_finished(recorded);
    };
  });
}

}  // namespace opscope::gui
