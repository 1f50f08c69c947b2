#pragma once

#include <QDialog>
#include <thread>

#include "engine/app/self_test/self_test.h"

class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QTreeWidget;

namespace opscope::gui {

class CodeView;

/// Help > Test this GPU: runs the self-test on a thread of its own, and shows each verdict.
class SelfTestDialog : public QDialog {
  Q_OBJECT

 public:
  /// Of `devices`, it offers those of this machine.
  SelfTestDialog(QWidget* parent, const std::vector<DeviceInfo>& devices, const QString& python);

  /// While the test is running, it stops that first.
  void reject() override;

 private:
  QWidget* make_form(const std::vector<DeviceInfo>& devices);
  void start();
  void show_report(const SelfTestReport& report);
  void show_details();
  void end(const QString& outcome);

  QComboBox* device_;
  QDoubleSpinBox* minutes_;
  QLineEdit* python_;
  QLineEdit* archive_;
  QWidget* form_;
  QLabel* outcome_;
  QTreeWidget* steps_;
  CodeView* details_;
  QPushButton* start_;
  SelfTestReport report_;
  bool is_closing_ = false;
  std::jthread thread_;
};

}  // namespace opscope::gui
