#include "gui/task_queue.h"

#include "gui/text.h"

namespace opscope::gui {

TaskQueue::TaskQueue() {
  pool_.setMaxThreadCount(1);
}

TaskQueue::~TaskQueue() {
  stop_.request_stop();
  pool_.waitForDone();
}

void TaskQueue::add(std::function<Sequel(const std::stop_token&)> work) {
  pool_.start([this, work = std::move(work), stop = stop_.get_token()] {
    Sequel sequel;
    try {
      sequel = work(stop);
    } catch (const std::exception& error) {
      sequel = [this, message = to_qt(error.what())] { emit failed(message); };
    }
    const auto unless_cancelled = [sequel = std::move(sequel), stop] {
      if (!stop.stop_requested()) {
        sequel();
      }
    };
    QMetaObject::invokeMethod(this, unless_cancelled, Qt::QueuedConnection);
  });
}

void TaskQueue::cancel() {
  stop_.request_stop();
  stop_ = {};
}

}  // namespace opscope::gui
