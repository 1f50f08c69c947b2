#pragma once

#include <QObject>
#include <thread>

#include "engine/app/recorder.h"

namespace opscope::gui {

/// Called on the run's thread, since it may have to ask a server for its devices.
using RequestMaker = std::function<RunRequest(const std::stop_token&)>;

/// For a request that is made already.
inline RequestMaker ready_made(RunRequest request) {
  return [request = std::move(request)](const std::stop_token&) { return request; };
}

/// Runs the engine on a thread of its own. The signals arrive on this object's thread.
class RunWorker : public QObject {
  Q_OBJECT

 public:
  bool busy() const { return thread_.joinable(); }
  void start(RequestMaker make_request);
  void stop() { thread_.request_stop(); }

 signals:
  void started(const opscope::Run& run);
  void measured(std::size_t position, const opscope::Result& result);
  void progressed(const opscope::Progress& progress);
  void device_shared();
  void finished(const opscope::RecordedRun& recorded);
  /// In place of `finished`, if the run could not be made.
  void failed(const QString& message);
  /// In place of `finished`, if it was stopped before it began.
  void cancelled();

 private:
  void work(const RequestMaker& make_request, const std::stop_token& stop);

  std::jthread thread_;
};

}  // namespace opscope::gui
