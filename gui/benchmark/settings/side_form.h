#pragma once

#include <QGroupBox>

#include "engine/app/request.h"
#include "gui/benchmark/settings/data_fields.h"

class QComboBox;
class QLineEdit;
class QSpinBox;

namespace opscope::gui {

class MultiChoice;
class WorkerFields;

/// The set-up of one side of an A/B comparison.
class SideForm : public QGroupBox {
  Q_OBJECT

 public:
  /// `devices` are the usable ones of one machine, the one in `initial` among them.
  SideForm(const QString& title, SideChoice initial, const std::string& kernel,
           std::vector<DeviceInfo> devices);

  /// Throws an InputError.
  SideChoice choice() const;
  /// The file that it is to run alone. Empty if there is none.
  std::string kernel() const;

 private:
  const DeviceInfo& device() const;
  void offer_what_the_device_has(const Choices& chosen);

  SideChoice initial_;
  std::vector<DeviceInfo> devices_;
  QLineEdit* label_;
  QComboBox* device_;
  MultiChoice* dtypes_;
  MultiChoice* layouts_;
  MultiChoice* impls_;
  QLineEdit* kernel_;
  QSpinBox* threads_;
  WorkerFields* workers_ = nullptr;
  std::optional<DataFields> data_;
};

}  // namespace opscope::gui
