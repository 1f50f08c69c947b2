#include "gui/widgets/task_queue.h"

#include <QCoreApplication>

#include "gui/widgets/text.h"

namespace opscope::gui {

TaskQueue::TaskQueue() {
  pool_.setMaxThreadCount(1);
}

TaskQueue::~TaskQueue() {
  stop_.request_stop();
  pool_.waitForDone();
}

void TaskQueue::add(std::function<Completion(const std::stop_token&)> work) {
  ++unfinished_;
  pool_.start([this, work = std::move(work), stop = stop_.get_token()] {
    Completion completion;
    try {
      completion = work(stop);
    } catch (const std::exception& error) {
      completion = [this, message = to_qt(error.what())] { emit failed(message); };
    }
    call_later(this, [this, completion = std::move(completion), stop] {
      --unfinished_;
      if (!stop.stop_requested()) {
        completion();
        if (is_idle()) {
          emit rested();
        }
      }
    });
  });
}

void TaskQueue::finish() {
  while (!is_idle()) {
    pool_.waitForDone();
    QCoreApplication::sendPostedEvents(this, QEvent::MetaCall);
  }
}

void TaskQueue::cancel() {
  stop_.request_stop();
  stop_ = {};
}

}  // namespace opscope::gui
