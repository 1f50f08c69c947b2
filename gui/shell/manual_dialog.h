#pragma once

class QWidget;

namespace opscope::gui {

/// Help > Manual: shows the pages that are compiled into the program, beside `window`. A second
/// call brings the same dialog to the front.
void show_manual(QWidget* window);

}  // namespace opscope::gui
