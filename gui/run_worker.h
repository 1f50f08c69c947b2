#pragma once

#include <QObject>
#include <thread>

#include "engine/history/recorder.h"

namespace opscope::gui {

/// Runs the engine on a thread of its own. The signals arrive on this object's thread.
class RunWorker : public QObject {
  Q_OBJECT

 public:
  bool busy() const { return thread_.joinable(); }
  void start(RunRequest request);
  /// Takes effect after the launch in flight.
  void stop() { thread_.request_stop(); }

 signals:
  void started(const opscope::Run& run);
  void measured(std::size_t position, const opscope::Result& result);
  void progressed(const opscope::Progress& progress);
  void device_shared();
  void finished(const opscope::RecordedRun& recorded);
  /// In place of `finished`, if the run could not be made.
  void failed(const QString& message);

 private:
  void work(const RunRequest& request, const std::stop_token& stop);

  std::jthread thread_;
};

}  // namespace opscope::gui
