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
  pool_.start([this, work = std::move(work)] {
    Sequel sequel;
    try {
      sequel = work(stop_.get_token());
    } catch (const std::exception& error) {
      sequel = [this, message = to_qt(error.what())] { emit failed(message); };
    }
    QMetaObject::invokeMethod(this, std::move(sequel), Qt::QueuedConnection);
  });
}

}  // namespace opscope::gui
