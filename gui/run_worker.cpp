#include "gui/run_worker.h"

#include "gui/text.h"

namespace opscope::gui {

void RunWorker::start(RunRequest request) {
  thread_ = std::jthread(
      [this, request = std::move(request)](const std::stop_token& stop) { work(request, stop); });
}

void RunWorker::work(const RunRequest& request, const std::stop_token& stop) {
  const auto post = [this](auto call) {
    QMetaObject::invokeMethod(this, std::move(call), Qt::QueuedConnection);
  };
  const RunObserver observer{
      [&](std::size_t position, const Result& result) {
        post([this, position, result] { emit measured(position, result); });
      },
      [&](const Progress& progress) { post([this, progress] { emit progressed(progress); }); }};
  const auto announce = [&](const Run& run) { post([this, run] { emit started(run); }); };
  const auto warn = [&] { post([this] { emit device_shared(); }); };
  try {
    post([this, recorded = record_run(request, {observer, announce, warn}, stop)] {
      thread_.join();
      emit finished(recorded);
    });
  } catch (const std::exception& error) {
    post([this, message = to_qt(error.what())] {
      thread_.join();
      emit failed(message);
    });
  }
}

}  // namespace opscope::gui
