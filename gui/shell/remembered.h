#pragma once

#include <QByteArray>
#include <QList>
#include <QVariantMap>
#include <set>
#include <vector>

#include "engine/catalog/selection.h"

class QSplitter;
class QWidget;

// What the window keeps from one start to the next.
namespace opscope::gui {

/// At first, the starter preset.
std::vector<PresetChoice> remembered_ticks();
void remember_ticks(const std::vector<PresetChoice>& ticks);

/// A typed shape, or a model, log or table that was opened.
struct UserEntry {
  bool is_shape = false;
  std::string name;  ///< Or the shape's text.
  /// As a preset file, so that it stays as it was read, whatever becomes of its source. Empty for a
  /// shape.
  std::string text;
  bool is_ticked = false;
  std::vector<std::string> ops;
};

/// `text` is empty if its file is gone.
std::vector<UserEntry> remembered_entries();
/// `known` has the names of all entries that this window has had, and gains the new ones. Any other
/// stored entry is another window's, and stays. Throws an InputError.
void remember_entries(std::vector<UserEntry> entries, std::set<std::string>& known);

QStringList remembered_kernels();
QVariantMap remembered_settings();
void remember_settings(const QStringList& kernels, const QVariantMap& values);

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
