#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>
#include <stop_token>

namespace opscope::gui {

/// Does work that may take long or wait for a lock, one piece after another, off the window's
/// thread. Its end waits for the work, and asks it to stop.
class TaskQueue : public QObject {
  Q_OBJECT

 public:
  /// What to do on this object's thread afterwards.
  using Sequel = std::function<void()>;

  TaskQueue();
  ~TaskQueue() override;

  void add(std::function<Sequel(const std::stop_token&)> work);
  /// Asks all the work so far to stop. Nothing more is heard of it.
  void cancel();

 signals:
  /// In place of the sequel, if the work throws.
  void failed(const QString& message);

 private:
  std::stop_source stop_;
  QThreadPool pool_;
};

}  // namespace opscope::gui
