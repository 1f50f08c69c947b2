#pragma once

#include <QWidget>

#include "engine/catalog/selection.h"
#include "gui/shell/remembered.h"

class QLineEdit;
class QTreeWidget;
class QTreeWidgetItem;

namespace opscope::gui {

/// Presets and imports with their ops beneath, and single shapes, under headings, to tick and to
/// search. Ticking a preset ticks its usual ops.
class PresetTree : public QWidget {
  Q_OBJECT

 public:
  /// Ticks the presets, ops and shapes of `selection`.
  explicit PresetTree(const Selection& selection);

  /// With only presets, shapes and ops set.
  Selection selection() const;

  /// Only a typed shape can stay ticked.
  void untick_all_but(const std::function<bool(const std::string& shape)>& stays);
  // These put something at the top and tick it.
  void add_import(const std::shared_ptr<const Preset>& preset, const std::string& text);
  void add_shape(const std::string& text);
  /// One of the user's own, in place of any of that name. It is not ticked.
  void add_saved(const Preset& preset);

  /// The imports and shapes, from the top.
  std::vector<UserEntry> user_entries() const;
  /// Below the others. Throws an InputError.
  void restore(const UserEntry& entry);

 signals:
  void changed();
  void failed(const QString& message);

 private:
  enum class Kind : std::uint8_t { built_in, saved, import, shape };
  struct Entry {
    Kind kind;
    std::string name;  ///< Or the shape's text.
    std::shared_ptr<const Preset> preset;
    std::string text;  ///< Of an import, as a preset file.
  };

  void add_headings();
  /// With `choice`, ticked.
  QTreeWidgetItem* add_entry(Entry entry, const PresetChoice* choice, bool at_top = false);
  /// Those that are entries, in their order.
  std::vector<QTreeWidgetItem*> entry_items() const;
  void add_ticked(Entry entry);
  const Entry& entry_of(const QTreeWidgetItem& item) const;
  void follow_tick(QTreeWidgetItem* item);
  void search(const QString& text);
  void show_menu(QPoint place);
  void remove(const QTreeWidgetItem* item);

  QTreeWidget* tree_;
  QLineEdit* search_;
  std::map<std::string, QTreeWidgetItem*, std::less<>> headings_;  ///< By the name of the group.
  std::vector<std::string> shape_ops_;
  std::vector<Entry> entries_;
};

}  // namespace opscope::gui
