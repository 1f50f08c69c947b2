#pragma once

#include <QObject>
#include <thread>

#include "engine/app/recorder.h"

namespace opscope::gui {

/// Called on the run's thread, since it may have to list many cases, or ask a server for its
/// devices.
using RequestMaker = std::function<RunRequest(const std::stop_token&)>;
using PairedRequestMaker = std::function<PairedRequest(const std::stop_token&)>;

/// Runs the engine on a thread of its own. The signals arrive on this object's thread.
class RunWorker : public QObject {
  Q_OBJECT

 public:
  bool busy() const { return thread_.joinable(); }
  void start(RequestMaker make_request);
  void start_paired(PairedRequestMaker make_request);
  void stop() { thread_.request_stop(); }

 signals:
  void started(const std::shared_ptr<opscope::Run>& run);
  void measured(std::size_t position, const opscope::Result& result);
  void progressed(const opscope::Progress& progress);
  void warned(const QString& warning);
  void finished(const opscope::RecordedRun& recorded);

  // For an A/B comparison, in place of `started`, `measured`, `progressed` and `finished`.
  void sides_started(const opscope::Sides<opscope::Run>& runs, std::size_t left_out);
  void side_measured(std::size_t side, std::size_t position, const opscope::Result& result);
  void sides_progressed(const opscope::Progress& progress, const QString& case_name);
  void sides_finished(const opscope::Sides<opscope::RecordedRun>& recorded);

  /// In place of `finished`, if the run could not be made.
  void failed(const QString& message);
  /// In place of `finished`, if it was stopped before it began.
  void cancelled();

 private:
  using Call = std::function<void()>;

  /// `work` runs on the thread, and returns how to tell of its end.
  void start_thread(std::function<Call(const std::stop_token&)> work);
  /// From the thread to this object's.
  void post(Call call);
  void warn(std::string_view warning);

  std::jthread thread_;
};

}  // namespace opscope::gui
