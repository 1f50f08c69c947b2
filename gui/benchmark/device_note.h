#pragma once

#include <QWidget>
#include <vector>

#include "engine/model/set_up/device_info.h"

class QPlainTextEdit;
class QPushButton;

namespace opscope::gui {

/// What a machine's devices lack, with the commands that get it. Hidden if there is nothing to say.
class DeviceNote : public QWidget {
 public:
  DeviceNote();

  void describe(std::vector<DeviceInfo> devices);

 private:
  QPlainTextEdit* text_;
  QPushButton* copy_;
  QString commands_;
};

}  // namespace opscope::gui
