#pragma once

#include <QByteArray>
#include <QList>
#include <vector>

#include "engine/catalog/selection.h"

class QSplitter;
class QWidget;

// What the window keeps from one start to the next.
namespace opscope::gui {

/// At first, the starter preset.
std::vector<PresetChoice> remembered_ticks();
void remember_ticks(const std::vector<PresetChoice>& ticks);

/// As ssh names them.
std::vector<std::string> remembered_servers();
void remember_server(const std::string& host);
void forget_server(const std::string& host);

/// A window's size and the places of its splitters.
class WindowLayout {
 public:
  /// Takes the splitters as they are now for the standard.
  explicit WindowLayout(QWidget& window);

  void recall();
  void remember() const;
  void reset();

 private:
  QWidget* window_;
  QList<QSplitter*> splitters_;
  QList<QByteArray> standard_;
};

}  // namespace opscope::gui
