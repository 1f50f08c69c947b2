#include "gui/shell/self_test_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

#include "engine/app/options.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "gui/widgets/code_view.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/task_queue.h"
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
      device_(named("device", new QComboBox)),
      minutes_(named("minutes", new QDoubleSpinBox)),
      python_(make_line_edit("", "python3", python)),
      archive_(named("archive", new QLineEdit(fresh_archive()))),
      form_(make_form(devices)),
      outcome_(make_plain_label("outcome")),
      steps_(named("steps", new QTreeWidget)),
      details_(new CodeView("step_details")),
      start_(make_button("start", "&Start", this,
                         [this] { thread_.joinable() ? void(thread_.request_stop()) : start(); })) {
  setWindowTitle("Test this GPU");
  resize(1000, 740);
  outcome_->setText(
      "This checks every library and kernel, measures the speed targets, and packs all findings "
      "into one archive. Leave the machine idle meanwhile.");
  steps_->setAccessibleName("Steps");
  steps_->setHeaderLabels({"Step", "Verdict", "Time", "Finding"});
  steps_->setRootIsDecorated(false);
  steps_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  details_->setPlaceholderText("Select a step to see its details.");
  connect(steps_, &QTreeWidget::currentItemChanged, this, &SelfTestDialog::show_details);
  QSplitter* const panes = make_splitter(Qt::Vertical, steps_, details_, {400, 160});
  auto* const buttons = make_dialog_buttons(this, QDialogButtonBox::Close);
  buttons->addButton(start_, QDialogButtonBox::ActionRole);
  start_->setDefault(true);
  setLayout(make_column({form_, outcome_, {panes, 1}, buttons}));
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
  minutes_->setRange(least_self_test_minutes, most_self_test_minutes);
  minutes_->setDecimals(1);
  minutes_->setSuffix(" min");
  minutes_->setValue(default_self_test_minutes);
  python_->setToolTip(
      "The interpreter that has PyTorch and Triton. Without them, their steps are left out.");
  QPushButton* const browse = make_button("", "&Browse…", this, [this] {
    const QString file = ask_for_file(this, "Archive", archive_->text(), {"Archive (*.tar.gz)"});
    archive_->setText(file.isEmpty() ? archive_->text() : file);
  });
  browse->setAutoDefault(false);
  auto* const rows = new QFormLayout;
  rows->addRow("&Device", device_);
  rows->addRow("At &most", minutes_);
  rows->addRow("&Python", python_);
  rows->addRow(make_buddy("&Archive", archive_), make_row({archive_, browse}));
  return make_pane(rows);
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
    const auto tell = [&](const SelfTestReport& report) {
      call_later(this, [this, report] { show_report(report); });
    };
    std::string outcome;
    try {
      outcome = run_self_test(request, tell, stop).summary() + " All of it is in " +
                request.archive.string() + '.';
    } catch (const std::exception& error) {
      outcome = std::string("The test could not be made: ") + error.what();
    }
    call_later(this, [this, outcome] { end(to_qt(outcome)); });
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
    const bool is_waiting = step.verdict == StepVerdict::not_reached || step.name == report.current;
    item->setText(0, to_qt(step.name + ": " + step.title));
    const char* const waiting = step.name == report.current ? "running…" : "";
    item->setText(1, is_waiting ? waiting : to_qt(name_of(step.verdict)));
    item->setText(2, is_waiting ? "" : to_qt(format_duration(step.seconds)));
    item->setText(3, is_waiting ? "" : to_qt(step.finding));
    item->setToolTip(3, as_tooltip(to_qt(step.finding)));
    item->setData(1, Qt::ForegroundRole,
                  step.verdict >= StepVerdict::missed ? QColor(0xD55E00) : QVariant());
  }
  outcome_->setText(to_qt(format_duration(report.seconds) + " have passed."));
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
