#pragma once

#include <QIcon>
#include <vector>

#include "engine/model/set_up/device_info.h"

class QWidget;

namespace opscope::gui {

QIcon application_icon();

/// With the versions of opscope, its libraries and the devices.
void show_about(QWidget* parent, const std::vector<DeviceInfo>& devices);

}  // namespace opscope::gui
