#pragma once

#include <QWidget>

#include "engine/app/request.h"

namespace opscope::gui {

/// Asks for an op and a file, and writes an example there. Returns the file, or nothing if
/// cancelled. Throws an InputError.
QString ask_and_write_kernel(QWidget* parent, const std::vector<PlugIn>& definitions);
/// Likewise.
QString ask_and_write_definition(QWidget* parent);

/// Verifies the request's plug-ins, also on the typed shapes that are ticked, while a dialog is
/// open, and shows the report there.
void show_verification(QWidget* parent, const RunRequest& request, const Selection& ticked);

/// Asks before an imported run's kernels are run, and notes the answer in `run`. Returns false if
/// the user declines.
bool allows_kernels(QWidget* parent, RunInfo& run);

}  // namespace opscope::gui
