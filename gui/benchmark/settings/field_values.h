#pragma once

#include <QFormLayout>
#include <QLabel>
#include <QVariantMap>

namespace opscope::gui {

/// Makes the field a setting, which is saved under `key`. A key never changes, whatever the label.
void save_as(const char* key, QWidget* field);
/// `add_row` for a setting.
QLabel* add_setting(QFormLayout& form, const char* key, const char* label, QWidget* field,
                    const QString& help);

/// The settings within `form`, by their keys.
QMap<QString, QWidget*> settings_in(const QWidget& form);
/// What they hold. Of a drop-down, that is its item's data if it has any.
QVariantMap field_values(const QWidget& form);
/// As if the user had entered them. Returns the keys of the choices that are no longer on offer.
QStringList set_field_values(QWidget& form, const QVariantMap& values);

}  // namespace opscope::gui
