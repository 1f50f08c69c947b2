#pragma once

class QApplication;

namespace opscope::gui {

/// Mends what Qt's usual style gets wrong: hints, disabled texts and empty check boxes that can
/// hardly be seen, and text fields that keep Ctrl+E and Ctrl+K from the menus.
void fit_to_desktop(QApplication& application);

}  // namespace opscope::gui
