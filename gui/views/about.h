#pragma once

#include <QIcon>

class QWidget;

namespace opscope::gui {

QIcon application_icon();

/// With the versions of opscope, its libraries and the devices.
void show_about(QWidget* parent);

}  // namespace opscope::gui
