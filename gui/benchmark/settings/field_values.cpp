#include "gui/benchmark/settings/field_values.h"

#include <QMetaProperty>

#include "engine/base/text.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/multi_choice.h"

namespace opscope::gui {
namespace {

constexpr const char* key_property = "saved_as";

QVariant value_of(const QWidget& field) {
  if (const auto* const choice = qobject_cast<const MultiChoice*>(&field)) {
    return to_qt(join(choice->chosen()));
  }
  const auto* const box = qobject_cast<const QComboBox*>(&field);
  return box && box->currentData().isValid()
             ? box->currentData()
             : field.metaObject()->userProperty().read(&field).toString();
}

bool enter(QWidget& field, const QVariant& value) {
  if (auto* const choice = qobject_cast<MultiChoice*>(&field)) {
    choice->choose(split(value.toString().toStdString(), ','));
    return true;
  }
  if (auto* const box = qobject_cast<QComboBox*>(&field)) {
    const int item = std::max(box->findData(value), box->findText(value.toString()));
    const bool is_offered =
        item >= 0 && box->model()->index(item, 0).flags().testFlag(Qt::ItemIsEnabled);
    box->setCurrentIndex(is_offered ? item : box->currentIndex());
    return is_offered;
  }
  return field.metaObject()->userProperty().write(&field, value);
}

}  // namespace

void save_as(const char* key, QWidget* field) {
  field->setProperty(key_property, key);
}

QLabel* add_setting(QFormLayout& form, const char* key, const char* label, QWidget* field,
                    const QString& help) {
  save_as(key, field);
  return add_row(form, label, field, help);
}

QMap<QString, QWidget*> settings_in(const QWidget& form) {
  QMap<QString, QWidget*> fields;
  for (QWidget* field : form.findChildren<QWidget*>()) {
    fields[field->property(key_property).toString()] = field;
  }
  fields.remove("");
  return fields;
}

QVariantMap field_values(const QWidget& form) {
  QVariantMap values;
  for (const auto& [key, field] : settings_in(form).toStdMap()) {
    values[key] = value_of(*field);
  }
  return values;
}

QStringList set_field_values(QWidget& form, const QVariantMap& values) {
  QList<QWidget*> fields = form.findChildren<QWidget*>();
  // Drop-downs come first, since the device decides what the others offer.
  std::ranges::stable_partition(fields,
                                [](const QWidget* field) { return field->inherits("QComboBox"); });
  fields.removeIf([&](const QWidget* field) {
    return !values.contains(field->property(key_property).toString());
  });
  QStringList missed;
  for (QWidget* field : fields) {
    const QString key = field->property(key_property).toString();
    if (values[key] != value_of(*field) && !enter(*field, values[key])) {
      missed << key;
    }
  }
  return missed;
}

}  // namespace opscope::gui
