#pragma once

#include <QVariantMap>
#include <QWidget>
#include <vector>

#include "engine/app/options.h"
#include "engine/app/recorder.h"
#include "gui/benchmark/settings/data_fields.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLineEdit;
class QSpinBox;
class QToolButton;

namespace opscope::gui {

class DeviceChooser;
class ModelFields;
class MultiChoice;
class WorkerFields;

/// Everything about a run but its presets and ops.
class SettingsForm : public QWidget {
  Q_OBJECT

 public:
  /// `listed` are the devices of the machine in `options`, or empty if they are still to be listed.
  SettingsForm(const RunOptions& options, const std::vector<DeviceInfo>& listed);

  /// The ticked presets with the choices made here. Throws an InputError.
  Selection selection(Selection ticked) const;
  const DeviceChooser& devices() const { return *devices_; }
  const WorkerFields& workers() const { return *workers_; }
  /// With these settings, and as yet no cases. Throws an InputError.
  RunRequest request() const;
  /// Those from the user's files. A new one joins any implementations that are ticked.
  void set_kernels(const PlugIns& files);
  /// Shows the rows that only some presets have a use for.
  void follow(const Selection& ticked);
  /// Returns whether there was one.
  bool clear_batch();
  bool clear_dtypes();

  /// Without any variable that may be a secret.
  QVariantMap values() const;
  void set_values(const QVariantMap& values);
  /// To those that the window started with.
  void reset() { set_values(first_values_); }

 signals:
  void changed();

 private:
  void add_main_rows(QFormLayout& form);
  void add_advanced_rows(QFormLayout& form);
  void offer_what_the_device_has();
  void update_plug_ins();
  /// Ticking shortens the time per case. Unticking puts it back, unless the user has typed another.
  void fit_time_to_quick();
  /// So that nothing that is folded away decides a run unseen.
  void count_advanced_changes();

  RunOptions initial_;
  std::string offered_for_;  ///< The id of the device whose implementations are on offer.
  WorkerFields* workers_ = nullptr;
  DeviceChooser* devices_ = nullptr;
  ModelFields* model_ = nullptr;
  MultiChoice* dtypes_;
  MultiChoice* layouts_;
  QLineEdit* batches_;
  QLineEdit* sweeps_;
  QLineEdit* label_;
  MultiChoice* impls_;
  QComboBox* baseline_;
  PlugIns kernels_;
  /// A definition that is added here is also compiled, unless implementations are ticked.
  bool compiles_unasked_ = false;
  QCheckBox* trains_;
  QCheckBox* quantizes_;
  QCheckBox* end_to_end_;
  QLineEdit* commit_;
  MultiChoice* tags_;
  QLineEdit* filter_;
  QSpinBox* threads_;
  QDoubleSpinBox* max_time_;
  std::optional<DataFields> data_;
  QLineEdit* seed_;
  QSpinBox* workspace_;
  QSpinBox* budget_;
  QCheckBox* quick_;
  double time_before_quick_s_ = RunSettings().max_time_s;
  QWidget* advanced_rows_;
  QToolButton* unfold_;
  QVariantMap first_values_;
};

}  // namespace opscope::gui
