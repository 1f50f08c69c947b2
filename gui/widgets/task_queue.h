#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>
#include <stop_token>

namespace opscope::gui {

/// From any thread. It is called on that of `object`, from its event loop, unless it is gone by
/// then.
template <class Object, class Call>
void call_later(Object* object, Call call) {
  QMetaObject::invokeMethod(object, std::move(call), Qt::QueuedConnection);
}

/// The same object, which its last owner frees on another thread. A large run takes a while.
template <class T>
std::shared_ptr<T> freed_elsewhere(std::shared_ptr<T> owner) {
  T* const object = owner.get();
  return {object, [owner = std::move(owner)](T* /*object*/) mutable {
            QThreadPool::globalInstance()->start([last = std::move(owner)] {});
          }};
}

/// Does work that may take long or wait for a lock, one piece after another, off the window's
/// thread. Its end waits for the work, and asks it to stop.
class TaskQueue : public QObject {
  Q_OBJECT

 public:
  /// What to do on this object's thread afterwards.
  using Completion = std::function<void()>;

  TaskQueue();
  ~TaskQueue() override;

  void add(std::function<Completion(const std::stop_token&)> work);
  /// Asks all the work so far to stop. Nothing more is heard of it.
  void cancel();
  /// Whether no work is waiting or going on, cancelled or not, and every completion has been done.
  bool is_idle() const { return unfinished_ == 0; }
  /// Waits until it is idle. Only for a script or a test, since the window freezes meanwhile.
  void finish();

 signals:
  /// In place of the completion, if the work throws.
  void failed(const QString& message);
  /// After a completion that leaves it idle.
  void rested();

 private:
  int unfinished_ = 0;
  std::stop_source stop_;
  QThreadPool pool_;
};

}  // namespace opscope::gui
