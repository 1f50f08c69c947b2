#pragma once

#include <QFrame>

class QLabel;

namespace opscope::gui {

/// An error or a warning. It floats at the top of its parent, beside the tabs, and so moves
/// nothing.
class Banner : public QFrame {
 public:
  enum class Kind : std::uint8_t { warning, error };

  /// `left` is the width of the tabs.
  Banner(QWidget* parent, int left);

  void show_message(const QString& message, Kind kind);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  void place();

  QLabel* text_;
  int left_;
};

}  // namespace opscope::gui
