#pragma once

#include <QDialog>
#include <QTimer>

#include "engine/app/shape_form.h"
#include "engine/model/set_up/device_info.h"
#include "gui/widgets/task_queue.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QPushButton;

namespace opscope::gui {

/// A field for each size of an op, and what they come to as one types.
class ShapeEditor : public QDialog {
  Q_OBJECT

 public:
  ShapeEditor(QWidget* parent, DeviceInfo device);

  /// As `--shape` takes it.
  std::string key() const;

 private:
  const Operator& op() const;
  void offer_fields();
  void explain();
  void show_outcome(const ShapeOutcome& outcome);

  DeviceInfo device_;
  QComboBox* op_;
  QCheckBox* has_depth_;
  QFormLayout* fields_;
  QLabel* outcome_;
  QPushButton* add_;
  QTimer typing_;
  bool is_to_be_added_ = false;  ///< As soon as it is known to be possible.
  TaskQueue asking_;
};

}  // namespace opscope::gui
