#pragma once

#include <QSpinBox>

namespace opscope::gui {

/// Its least value stands for a default, and has a special text. Emptying the box, or a negative
/// number, brings that back.
class DefaultSpinBox : public QSpinBox {
 public:
  DefaultSpinBox() {
    connect(this, &QSpinBox::valueChanged, this, [this](int number) {
      if (number < 0) {
        setValue(minimum());
      }
    });
  }

 protected:
  void fixup(QString& input) const override {
    if (cleanText().isEmpty()) {
      input = textFromValue(minimum());
    }
  }
};

}  // namespace opscope::gui
