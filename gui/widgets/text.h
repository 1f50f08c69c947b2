#pragma once

#include <QLabel>
#include <QString>
#include <string_view>

namespace opscope::gui {

inline constexpr const char* error_style = "background: #b3261e; color: white; padding: 6px";

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Tooltips guess at rich text, so they are always given some, with `text` escaped.
inline QString as_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped().replace('\n', "<br>") + "</qt>";
}

/// A label that shows any text as it is, wrapped.
inline QLabel* make_plain_label(const char* object_name, const QString& text = {}) {
  auto* const label = new QLabel;
  label->setObjectName(object_name);
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  label->setText(text);
  return label;
}

/// What an empty view says.
inline QLabel* make_hint(const QString& text) {
  QLabel* const label = make_plain_label("hint", text);
  label->setAlignment(Qt::AlignCenter);
  return label;
}

inline QLabel* make_buddy(const char* text, QWidget* field) {
  auto* const label = new QLabel(text);
  label->setBuddy(field);
  field->setAccessibleName(QString(text).remove('&'));
  return label;
}

}  // namespace opscope::gui
