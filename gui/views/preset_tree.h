#pragma once

#include <QWidget>

#include "engine/catalog/selection.h"

class QTreeWidget;
class QTreeWidgetItem;

namespace opscope::gui {

/// Presets and imports with their ops beneath, and single shapes, to tick and to search.
/// Ticking a preset ticks its usual ops.
class PresetTree : public QWidget {
  Q_OBJECT

 public:
  /// Ticks the presets, ops and shapes of `selection`.
  explicit PresetTree(const Selection& selection);

  /// With only presets, shapes and ops set.
  Selection selection() const;

  // These put something at the top and tick it. The presets that were ticked no longer are.
  void add_import(const std::shared_ptr<const Preset>& preset);
  void add_shape(const std::string& text);
  /// One of the user's own, in place of any of that name. It is not ticked.
  void add_saved(const Preset& preset);

 signals:
  void changed();
  void failed(const QString& message);

 private:
  enum class Kind : std::uint8_t { built_in, saved, import, shape };
  struct Entry {
    Kind kind;
    std::string name;  ///< Or the shape's text.
    std::shared_ptr<const Preset> preset;
  };

  /// With `choice`, ticked.
  QTreeWidgetItem* add_entry(Entry entry, const PresetChoice* choice, int row);
  void add_ticked(Entry entry);
  const Entry& entry_of(const QTreeWidgetItem& item) const;
  void follow_tick(QTreeWidgetItem* item);
  void search(const QString& text);
  void show_menu(QPoint place);
  void remove(const QTreeWidgetItem* item);

  QTreeWidget* tree_;
  std::vector<std::string> shape_ops_;
  bool training_;
  std::vector<Entry> entries_;
};

}  // namespace opscope::gui
