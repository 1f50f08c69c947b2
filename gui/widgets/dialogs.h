#pragma once

#include <QSize>
#include <QStringList>
#include <QWidget>
#include <optional>

namespace opscope::gui {

/// Asks where to save. `filters` are like "PNG image (*.png)"; a name without a suffix gets that
/// of the chosen filter. Empty if cancelled.
QString ask_for_file(QWidget* parent, const QString& title, const QString& suggested_name,
                     const QStringList& filters);

/// Before something is lost. `action` names the button that goes ahead.
bool confirm(QWidget* parent, const QString& action, const QString& question);

}  // namespace opscope::gui
