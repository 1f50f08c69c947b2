#pragma once

#include <QLabel>
#include <QString>
#include <string_view>

namespace opscope::gui {

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Tooltips guess at rich text, so they are always given some, with `text` escaped.
inline QString as_tooltip(const QString& text) {
  return text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped().replace('\n', "<br>") + "</qt>";
}

/// A label that shows any text as it is, wrapped.
inline QLabel* make_plain_label(const char* object_name) {
  auto* const label = new QLabel;
  label->setObjectName(object_name);
  label->setTextFormat(Qt::PlainText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  return label;
}

}  // namespace opscope::gui
