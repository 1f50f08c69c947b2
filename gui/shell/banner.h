#pragma once

#include <QFrame>

class QLabel;

namespace opscope::gui {

/// An error or a warning, in a strip of its own.
class Banner : public QFrame {
 public:
  enum class Kind : std::uint8_t { warning, error };

  Banner();

  void show_message(const QString& message, Kind kind);

 private:
  QLabel* text_;
};

}  // namespace opscope::gui
