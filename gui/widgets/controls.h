#pragma once

#include <QDialog>
#include <QDialogButtonBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTimer>

namespace opscope::gui {

/// Gives a widget its object name, and any tooltip.
template <class Widget>
Widget* named(const QString& object_name, Widget* widget, const QString& help = {}) {
  widget->setObjectName(object_name);
  widget->setToolTip(help);
  return widget;
}

template <class Receiver, class Slot>
QPushButton* make_button(const char* object_name, const char* text, Receiver* receiver,
                         Slot on_click, const QString& help = {}) {
  QPushButton* const button = named(object_name, new QPushButton(text), help);
  QObject::connect(button, &QPushButton::clicked, receiver, on_click);
  return button;
}

/// Cancel and Close reject the dialog.
inline QDialogButtonBox* make_dialog_buttons(QDialog* dialog,
                                             QDialogButtonBox::StandardButtons standard) {
  auto* const buttons = new QDialogButtonBox(standard);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  return buttons;
}

inline QLineEdit* make_line_edit(const QString& object_name, const QString& placeholder,
                                 const QString& text = {}) {
  QLineEdit* const edit = named(object_name, new QLineEdit(text));
  edit->setPlaceholderText(placeholder);
  return edit;
}

inline QLineEdit* make_search_field(const char* object_name, const char* placeholder) {
  QLineEdit* const edit = make_line_edit(object_name, placeholder);
  edit->setAccessibleName(placeholder);
  edit->setClearButtonEnabled(true);
  return edit;
}

inline QPlainTextEdit* make_read_only_text(const char* object_name, const char* accessible_name) {
  QPlainTextEdit* const text = named(object_name, new QPlainTextEdit);
  text->setAccessibleName(accessible_name);
  text->setReadOnly(true);
  text->setTabChangesFocus(true);
  return text;
}

/// Has `slot` called once, so long after the last start of `timer`.
template <class Receiver, class Slot>
void call_after_pause(QTimer& timer, int milliseconds, Receiver* receiver, Slot slot) {
  timer.setSingleShot(true);
  timer.setInterval(milliseconds);
  QObject::connect(&timer, &QTimer::timeout, receiver, slot);
}

}  // namespace opscope::gui
