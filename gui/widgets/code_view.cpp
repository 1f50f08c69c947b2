#include "gui/widgets/code_view.h"

#include <QFontDatabase>
#include <QTextBlock>

namespace opscope::gui {

CodeView::CodeView(const char* object_name) {
  setObjectName(object_name);
  setReadOnly(true);
  setTabChangesFocus(true);
  setLineWrapMode(NoWrap);
  QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  fixed.setStyleHint(QFont::Monospace);
  setFont(fixed);
}

void CodeView::show_diff(const QString& diff) {
  if (diff == toPlainText()) {
    return;
  }
  setPlainText(diff);
  QList<QTextEdit::ExtraSelection> lines;
  for (QTextBlock line = document()->begin(); line.isValid(); line = line.next()) {
    const bool is_added = line.text().startsWith('+');
    if (is_added || line.text().startsWith('-')) {
      QTextCharFormat tint;  // It is faint, and so suits light and dark alike.
      tint.setBackground(is_added ? QColor(0, 158, 115, 60) : QColor(213, 94, 0, 60));
      tint.setProperty(QTextFormat::FullWidthSelection, true);
      lines.append({QTextCursor(line), tint});
    }
  }
  setExtraSelections(lines);
}

}  // namespace opscope::gui
