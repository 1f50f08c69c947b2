#pragma once

#include <QPushButton>
#include <string>
#include <vector>

namespace opscope::gui {

/// A drop-down in which any number of names can be ticked.
class MultiChoice : public QPushButton {
  Q_OBJECT

 public:
  /// `none_text` says what ticking nothing means.
  MultiChoice(const char* object_name, QString none_text);

  /// Offers `names`, and ticks `chosen`, which are offered too.
  void set_names(std::vector<std::string> names, const std::vector<std::string>& chosen);
  /// Ticks just these, as the user would.
  void choose(const std::vector<std::string>& chosen);
  std::vector<std::string> chosen() const;

 signals:
  void changed();

 private:
  void update_text();

  QString none_text_;
};

}  // namespace opscope::gui
