#pragma once

#include <QDialog>

#include "engine/app/request.h"

class QDoubleSpinBox;
class QLabel;

namespace opscope::gui {

class SideForm;

/// What the A/B dialog asks for.
struct AbChoice {
  Sides<SideChoice> sides;
  Question question;
  Sides<std::string> kernels;  ///< The file that a side is to run alone, if any.

  /// The sides, with each kernel as its file is now. Throws an InputError.
  Sides<SideChoice> with_kernels() const;
};

/// Two set-ups side by side, for the cases that the Benchmark page selects.
class AbDialog : public QDialog {
  Q_OBJECT

 public:
  /// `devices` are the usable ones of one machine.
  AbDialog(QWidget* parent, Selection selection, const std::vector<DeviceInfo>& devices,
           const AbChoice& initial);

  /// Once it is accepted.
  const AbChoice& choice() const { return choice_; }
  /// Stays open, and says why, if the sides cannot be compared.
  void accept() override;

 private:
  Selection selection_;
  std::vector<DeviceInfo> devices_;
  AbChoice choice_;
  Sides<SideForm*> forms_;
  QDoubleSpinBox* threshold_;
  QDoubleSpinBox* max_time_;
  QLabel* error_;
};

}  // namespace opscope::gui
