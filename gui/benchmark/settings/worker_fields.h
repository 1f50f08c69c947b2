#pragma once

#include <QObject>

#include "engine/model/set_up/device_info.h"

class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QToolButton;

namespace opscope::gui {

/// The rows that decide how workers are started: instruction set, oneDNN, Python, compiler flags,
/// tuning, environment and timeout.
class WorkerFields : public QObject {
  Q_OBJECT

 public:
  WorkerFields(QFormLayout& form, const DeviceOptions& initial, QObject* parent);

  /// For the machine `host`, with the other options at their defaults. Throws an InputError.
  DeviceOptions options_for(const std::string& host) const;
  QString python() const;
  /// The Environment field, without what may be a secret.
  QString variables_to_keep() const;
  /// The plug-ins and the definitions that `options_for` gives.
  void set_plug_ins(const PlugIns& files);
  /// Shows what applies there. `device` is null while none can be had.
  void follow(const std::string& host, const DeviceInfo* device);

 signals:
  /// Of a field on which the devices' dtypes, implementations and versions depend.
  void changed();

 private:
  void add_onednn_row(QFormLayout& form);

  QComboBox* isa_;
  QLineEdit* onednn_;
  QToolButton* browse_ = nullptr;
  QLabel* onednn_label_ = nullptr;
  PlugIns plug_ins_;
  QLineEdit* python_;
  QLineEdit* flags_;
  QLineEdit* tuning_;
  QLineEdit* environment_;
  QDoubleSpinBox* timeout_;
  double timeout_s_;  ///< The command line's may have more digits than the box shows.
};

}  // namespace opscope::gui
