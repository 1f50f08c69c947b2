#pragma once

class QApplication;

namespace opscope::gui {

/// Mends what Qt's usual style gets wrong: hints and empty check boxes that vanish in a dark theme,
/// and text fields that keep Ctrl+E and Ctrl+K from the menus.
void fit_to_desktop(QApplication& application);

}  // namespace opscope::gui
