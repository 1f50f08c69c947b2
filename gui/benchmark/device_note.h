#pragma once

#include <QWidget>
#include <vector>

#include "engine/model/set_up/device_info.h"
#include "gui/widgets/task_queue.h"

class QPlainTextEdit;
class QPushButton;

namespace opscope::gui {

/// What a machine's devices lack, with the commands that get it. Hidden if there is nothing to say.
class DeviceNote : public QWidget {
  Q_OBJECT

 public:
  DeviceNote();

  void describe(std::vector<DeviceInfo> devices);

 signals:
  /// NVIDIA's libraries have come, so the devices are to be listed again.
  void fetched();

 private:
  void fetch();

  QPlainTextEdit* text_;
  QPushButton* copy_;
  QPushButton* fetch_;
  QString note_;
  QString commands_;
  std::string fetch_command_;
  TaskQueue tasks_;
};

}  // namespace opscope::gui
