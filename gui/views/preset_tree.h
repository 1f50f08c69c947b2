#pragma once

#include <QWidget>

#include "engine/catalog/preset.h"
#include "engine/catalog/selection.h"

class QTreeWidget;
class QTreeWidgetItem;

namespace opscope::gui {

/// Presets with their ops beneath, and any shapes from the command line, to tick and to search.
/// Ticking a preset ticks its usual ops.
class PresetTree : public QWidget {
  Q_OBJECT

 public:
  /// Ticks the presets, ops and shapes of `selection`.
  explicit PresetTree(const Selection& selection);

  /// With only presets, shapes and ops set.
  Selection selection() const;

 signals:
  void changed();

 private:
  void add_preset(const PresetChoice* choice, const Preset& preset);
  void follow_tick(QTreeWidgetItem* item);
  void search(const QString& text);

  QTreeWidget* tree_;
  std::vector<std::string> shape_ops_;
};

}  // namespace opscope::gui
