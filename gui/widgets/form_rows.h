#pragma once

#include <QAbstractItemView>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

#include "engine/model/set_up/settings.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

/// A row of the settings, whose field cannot widen the form. Returns its label.
inline QLabel* add_row(QFormLayout& form, const char* label, QWidget* field, const QString& help) {
  field->setToolTip(help);
  field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  QLabel* const buddy = make_buddy(label, field);
  form.addRow(buddy, field);
  return buddy;
}

/// A field for a path, and a button that puts there what `ask` returns, unless that is empty.
inline QWidget* with_browse_button(QLineEdit* field, const char* button_name, const QString& title,
                                   const std::function<QString()>& ask) {
  field->setAccessibleName(title);
  auto* const button = named(button_name, new QToolButton);
  button->setText("…");
  button->setAccessibleName("Browse: " + title);
  QObject::connect(button, &QToolButton::clicked, field, [=] {
    if (const QString path = ask(); !path.isEmpty()) {
      field->setText(path);
    }
  });
  return make_pane(make_row({field, button}, 2));
}

/// A drop-down that is about so many letters wide, whatever its items are.
inline QComboBox* make_compact_box(const char* object_name, int letters) {
  auto* const box = named(object_name, new QComboBox);
  box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  box->setMinimumContentsLength(letters);
  box->setMaxVisibleItems(24);
  return box;
}

template <class Texts>
void add_items(QComboBox& box, const Texts& texts) {
  for (const std::string_view text : texts) {
    box.addItem(to_qt(text));
  }
}

/// Empty for the first item, which stands for no choice.
inline std::string choice_in(const QComboBox& box) {
  return box.currentIndex() > 0 ? box.currentText().toStdString() : "";
}

/// The open list is then wide enough to read them.
inline void fit_list_to_items(QComboBox& box) {
  constexpr int widest_px = 480;
  box.view()->setMinimumWidth(std::min(box.view()->sizeHintForColumn(0) + 30, widest_px));
}

/// A button with an arrow, which is checked while what it stands for is unfolded.
inline QToolButton* make_fold_button(const char* object_name, const char* text) {
  auto* const button = named(object_name, new QToolButton);
  button->setText(text);
  button->setCheckable(true);
  button->setAutoRaise(true);
  button->setArrowType(Qt::RightArrow);
  button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  QObject::connect(button, &QToolButton::toggled, button, [button](bool is_open) {
    button->setArrowType(is_open ? Qt::DownArrow : Qt::RightArrow);
  });
  return button;
}

/// For the sampling time of one case.
inline QDoubleSpinBox* make_time_box(double seconds) {
  auto* const box = named("max_time", new QDoubleSpinBox);
  box->setDecimals(3);
  box->setRange(min_max_time_s, max_max_time_s);
  box->setSingleStep(0.5);
  box->setSuffix(" s");
  box->setValue(seconds);
  return box;
}

/// For the least change that counts. It shows `share` as a percentage.
inline QDoubleSpinBox* make_threshold_box(double share) {
  auto* const box = named("threshold", new QDoubleSpinBox, "The least change that counts");
  box->setDecimals(1);
  box->setSuffix("%");
  box->setValue(100 * share);
  box->setKeyboardTracking(false);
  return box;
}

}  // namespace opscope::gui
