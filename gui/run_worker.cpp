#include "gui/run_worker.h"
#include "engine/supervisor/machines.h"
#include "gui/text.h"

namespace opscope::gui {

void RunWorker::start(RequestMaker make_request) {
  thread_ = std::jthread(
      [this, make = std::move(make_request)](const std::stop_token& stop) { work(make, stop); });
}

void RunWorker::work(const RequestMaker& make_request, const std::stop_token& stop) {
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
  const auto end_with = [&](auto tell) {
    post([this, tell = std::move(tell)] {
      thread_.join();
      tell();
    });
  };
  const auto fail = [&](const QString& message) {
    end_with([this, message] { emit failed(message); });
  };
  try {
    end_with([this, recorded = record_run(make_request(stop), {observer, announce, warn}, stop)] {
      emit finished(recorded);
    });
  } catch (const Stopped&) {
    end_with([this] { emit cancelled(); });
  } catch (const NotDeployed& error) {
    fail("The server " + to_qt(error.finding()) +
         ". To copy this one there, choose Add server… in the device list.");
  } catch (const std::exception& error) {
    fail(to_qt(error.what()));
  }
}

}  // namespace opscope::gui
