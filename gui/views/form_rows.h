#pragma once

#include <QFormLayout>

#include "gui/text.h"

namespace opscope::gui {

/// A row of the settings, whose field cannot widen the form. Returns its label.
inline QLabel* add_row(QFormLayout& form, const char* label, QWidget* field, const QString& help) {
  field->setToolTip(help);
  field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  QLabel* const buddy = make_buddy(label, field);
  form.addRow(buddy, field);
  return buddy;
}

}  // namespace opscope::gui
