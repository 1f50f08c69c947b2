#include "gui/shell/self_test_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QTreeWidget>

#include "engine/app/options.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "gui/widgets/code_view.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

QString fresh_archive() {
  return QDir::home().filePath(to_qt(usual_archive_name()));
}

}  // namespace

SelfTestDialog::SelfTestDialog(QWidget* parent, const std::vector<DeviceInfo>& devices,
                               const QString& python)
    : QDialog(parent),
      device_(new QComboBox),
      minutes_(new QDoubleSpinBox),
      python_(new QLineEdit(python)),
      archive_(new QLineEdit(fresh_archive())),
      form_(make_form(devices)),
      outcome_(make_plain_label("outcome")),
      steps_(new QTreeWidget),
      details_(new CodeView("step_details")),
      start_(new QPushButton("&Start")) {
  setWindowTitle("Test this GPU");
  resize(1000, 740);
  outcome_->setText(
      "This checks every library and kernel, measures the speed targets, and packs all findings "
      "into one archive. Leave the machine idle meanwhile.");
  steps_->setObjectName("steps");
  steps_->setAccessibleName("Steps");
  steps_->setHeaderLabels({"Step", "Verdict", "Time", "Finding"});
  steps_->setRootIsDecorated(false);
  steps_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  details_->setPlaceholderText("Select a step to see its details.");
  connect(steps_, &QTreeWidget::currentItemChanged, this, &SelfTestDialog::show_details);
  auto* const panes = new QSplitter(Qt::Vertical);
  panes->addWidget(steps_);
  panes->addWidget(details_);
  panes->setSizes({400, 160});
  start_->setObjectName("start");
  connect(start_, &QPushButton::clicked, this,
          [this] { thread_.joinable() ? void(thread_.request_stop()) : start(); });
  auto* const buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  buttons->addButton(start_, QDialogButtonBox::ActionRole);
  start_->setDefault(true);
  connect(buttons, &QDialogButtonBox::rejected, this, &SelfTestDialog::reject);
  auto* const layout = new QVBoxLayout(this);
  layout->addWidget(form_);
  layout->addWidget(outcome_);
  layout->addWidget(panes, 1);
  layout->addWidget(buttons);
}

QWidget* SelfTestDialog::make_form(const std::vector<DeviceInfo>& devices) {
  for (const DeviceInfo& device : devices) {
    if (device.host.empty() && device.id != "cpu" && device.usable()) {
      device_->addItem(to_qt(device.id + ": " + device.name), to_qt(device.id));
    } else if (device.host.empty() && device.id == "cuda" &&
               (device.has_card || device.has_driver)) {
      device_->addItem("The GPU, which is not usable now", "");
    }
  }
  device_->addItem("The CPU, as a rehearsal", "cpu");
  device_->setObjectName("device");
  minutes_->setObjectName("minutes");
  minutes_->setRange(least_self_test_minutes, most_self_test_minutes);
  minutes_->setDecimals(1);
  minutes_->setSuffix(" min");
  minutes_->setValue(default_self_test_minutes);
  python_->setPlaceholderText("python3");
  python_->setToolTip(
      "The interpreter that has PyTorch and Triton. Without them, their steps are left out.");
  archive_->setObjectName("archive");
  auto* const browse = new QPushButton("&Browse…");
  browse->setAutoDefault(false);
  connect(browse, &QPushButton::clicked, this, [this] {
    const QString file = ask_for_file(this, "Archive", archive_->text(), {"Archive (*.tar.gz)"});
    archive_->setText(file.isEmpty() ? archive_->text() : file);
  });
  auto* const place = new QHBoxLayout;
  place->addWidget(archive_);
  place->addWidget(browse);
  auto* const form = new QWidget;
  auto* const rows = new QFormLayout(form);
  rows->setContentsMargins(0, 0, 0, 0);
  rows->addRow("&Device", device_);
  rows->addRow("At &most", minutes_);
  rows->addRow("&Python", python_);
  rows->addRow(make_buddy("&Archive", archive_), place);
  return form;
}

void SelfTestDialog::start() {
  const SelfTestRequest request{device_->currentData().toString().toStdString(), minutes_->value(),
                                lasting_program(python_->text().trimmed().toStdString(), ""),
                                with_home(archive_->text().toStdString())};
  if (std::error_code unread; std::filesystem::exists(request.archive, unread) &&
                              !confirm(this, "Replace", archive_->text() + " is there already.")) {
    return;
  }
  form_->setEnabled(false);
  start_->setText("&Stop");
  outcome_->setText("Looking at the devices…");
  thread_ = std::jthread([this, request](const std::stop_token& stop) {
    const auto post = [this](auto call) {
      QMetaObject::invokeMethod(this, std::move(call), Qt::QueuedConnection);
    };
    const auto tell = [&](const SelfTestReport& report) {
      post([this, report] { show_report(report); });
    };
    std::string outcome;
    try {
      outcome = run_self_test(request, tell, stop).summary() + " All of it is in " +
                request.archive.string() + '.';
    } catch (const std::exception& error) {
      outcome = std::string("The test could not be made: ") + error.what();
    }
    post([this, outcome] { end(to_qt(outcome)); });
  });
}

void SelfTestDialog::show_report(const SelfTestReport& report) {
  report_ = report;
  while (steps_->topLevelItemCount() > std::ssize(report.steps)) {
    delete steps_->takeTopLevelItem(0);
  }
  for (int row = 0; const StepReport& step : report.steps) {
    QTreeWidgetItem* const item =
        row < steps_->topLevelItemCount() ? steps_->topLevelItem(row) : new QTreeWidgetItem(steps_);
    ++row;
    const bool is_waiting =
        step.verdict == StepVerdict::not_reached || step.title == report.current;
    item->setText(0, to_qt(step.name + ": " + step.title));
    const char* const waiting = step.title == report.current ? "running…" : "";
    item->setText(1, is_waiting ? waiting : to_qt(name_of(step.verdict)));
    item->setText(2, is_waiting ? "" : to_qt(format_duration(step.seconds)));
    item->setText(3, is_waiting ? "" : to_qt(step.finding));
    item->setToolTip(3, as_tooltip(to_qt(step.finding)));
    item->setData(1, Qt::ForegroundRole,
                  step.verdict >= StepVerdict::missed ? QColor(0xD55E00) : QVariant());
  }
  outcome_->setText(to_qt(format_duration(report.seconds) + " have passed. " + report.current));
  show_details();
}

void SelfTestDialog::show_details() {
  const int row = steps_->currentIndex().row();
  const bool is_known = row >= 0 && row < std::ssize(report_.steps);
  details_->setPlainText(is_known ? to_qt(join(report_.steps[row].details, "\n")) : "");
}

void SelfTestDialog::end(const QString& outcome) {
  thread_.join();
  for (int row = 0; row < steps_->topLevelItemCount(); ++row) {
    steps_->topLevelItem(row)->setText(1, to_qt(name_of(report_.steps[row].verdict)));
  }
  outcome_->setText(outcome);
  form_->setEnabled(true);
  start_->setText("&Start");
  if (is_closing_) {
    QDialog::reject();
  }
}

void SelfTestDialog::reject() {
  if (thread_.joinable() && !is_closing_ &&
      !confirm(this, "Stop",
               "The test is still running. Its findings so far are in " + archive_->text() + '.')) {
    return;
  }
  is_closing_ = true;
  thread_.request_stop();
  if (!thread_.joinable()) {
    QDialog::reject();
  }
}

}  // namespace opscope::gui
