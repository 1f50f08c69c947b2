#include "gui/views/field_values.h"

#include <QComboBox>
#include <QMetaProperty>

#include "engine/base/names.h"
#include "gui/text.h"
#include "gui/views/multi_choice.h"

namespace opscope::gui {
namespace {

/// Drop-downs come first, since the device decides what the others offer.
QList<QWidget*> fields_of(const QWidget& form) {
  QList<QWidget*> fields = form.findChildren<QWidget*>();
  fields.removeIf([](const QWidget* field) {
    const bool is_field = field->inherits("QLineEdit") || field->inherits("QAbstractSpinBox") ||
                          field->inherits("QComboBox") || field->inherits("QCheckBox") ||
                          qobject_cast<const MultiChoice*>(field) != nullptr;
    return !is_field || field->accessibleName().isEmpty();
  });
  std::ranges::stable_partition(fields,
                                [](const QWidget* field) { return field->inherits("QComboBox"); });
  return fields;
}

QVariant value_of(const QWidget& field) {
  if (const auto* const choice = qobject_cast<const MultiChoice*>(&field)) {
    return to_qt(join(choice->chosen()));
  }
  return field.metaObject()->userProperty().read(&field).toString();
}

}  // namespace

QVariantMap field_values(const QWidget& form) {
  QVariantMap values;
  for (const QWidget* field : fields_of(form)) {
    values[field->accessibleName()] = value_of(*field);
  }
  return values;
}

void set_field_values(QWidget& form, const QVariantMap& values) {
  for (QWidget* field : fields_of(form)) {
    const QVariant value = values.value(field->accessibleName(), value_of(*field));
    if (value == value_of(*field)) {
      continue;
    }
    if (auto* const choice = qobject_cast<MultiChoice*>(field)) {
      choice->choose(split(value.toString().toStdString(), ','));
    } else {
      field->metaObject()->userProperty().write(field, value);
    }
  }
}

}  // namespace opscope::gui
