#pragma once

#include <QObject>

#include "engine/model/device_info.h"

class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QToolButton;

namespace opscope::gui {

/// The rows that decide how workers are started: instruction set, oneDNN, environment and timeout.
class WorkerFields : public QObject {
  Q_OBJECT

 public:
  WorkerFields(QFormLayout& form, const DeviceOptions& initial, QObject* parent);

  /// For the machine `host`, with the other options at their defaults. Throws an InputError.
  DeviceOptions options_for(const std::string& host) const;
  /// Shows what applies there. `device` is null while none can be had.
  void follow(const std::string& host, const DeviceInfo* device);

 signals:
  /// Of a field on which the devices' dtypes and versions depend.
  void changed();

 private:
  void add_onednn_row(QFormLayout& form);

  QComboBox* isa_;
  QLineEdit* onednn_;
  QToolButton* browse_;
  QLabel* onednn_label_ = nullptr;
  QLineEdit* environment_;
  QDoubleSpinBox* timeout_;
  double timeout_s_;  ///< The command line's may have more digits than the box shows.
};

}  // namespace opscope::gui
