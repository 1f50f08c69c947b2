#pragma once

#include <QWidget>
#include <vector>

#include "engine/cli/options.h"
#include "engine/history/recorder.h"

class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLineEdit;
class QSpinBox;

namespace opscope::gui {

class MultiChoice;

/// Everything about a run but its presets and ops.
class SettingsForm : public QWidget {
  Q_OBJECT

 public:
  explicit SettingsForm(const RunOptions& options);

  /// The ticked presets with the choices made here. Throws an InputError.
  Selection selection(Selection ticked) const;
  const DeviceInfo& device() const;
  /// With these settings. Throws an InputError.
  RunRequest request_for(const Selection& chosen) const;

 signals:
  void changed();

 private:
  void add_main_rows(QFormLayout& form);
  void add_advanced_rows(QFormLayout& form);
  void offer_what_the_device_has(const Choices& chosen);

  RunOptions initial_;
  std::vector<DeviceInfo> devices_;
  QComboBox* device_;
  MultiChoice* dtypes_;
  MultiChoice* layouts_;
  QLineEdit* batches_;
  QLineEdit* sweeps_;
  QLineEdit* label_;
  MultiChoice* impls_;
  MultiChoice* tags_;
  QLineEdit* filter_;
  QSpinBox* threads_;
  QDoubleSpinBox* max_time_;
  QComboBox* fill_;
  QComboBox* cache_;
  QLineEdit* seed_;
  QSpinBox* workspace_;
  QSpinBox* budget_;
};

}  // namespace opscope::gui
