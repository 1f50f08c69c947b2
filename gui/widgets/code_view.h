#pragma once

#include <QPlainTextEdit>

namespace opscope::gui {

/// Text in a fixed font, to be read only.
class CodeView : public QPlainTextEdit {
 public:
  explicit CodeView(const char* object_name);

  /// Shows a unified diff, with its added and removed lines in colour.
  void show_diff(const QString& diff);
};

}  // namespace opscope::gui
