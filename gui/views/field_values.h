#pragma once

#include <QVariantMap>

class QWidget;

namespace opscope::gui {

/// What the fields within `form` hold, by their accessible names.
QVariantMap field_values(const QWidget& form);
/// As if the user had entered them. A choice that is no longer on offer is passed over.
void set_field_values(QWidget& form, const QVariantMap& values);

}  // namespace opscope::gui
