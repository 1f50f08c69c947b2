#include "gui/benchmark/kernel_dialogs.h"

#include <QDialogButtonBox>
#include <QInputDialog>
#include <ranges>

#include "engine/app/kernel_tools.h"
#include "engine/base/files.h"
#include "engine/catalog/example_kernel.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/ops/table.h"
#include "engine/report/listings/listings.h"
#include "gui/widgets/code_view.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/task_queue.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

QString ask_and_write_kernel(QWidget* parent, const std::vector<PlugIn>& definitions) {
  QStringList ops;
  for (const PlugIn& definition : definitions) {
    ops << to_qt(definition.name);
  }
  for (const Operator* op : all_operators()) {
    ops << to_qt(op->name);
  }
  bool accepted = false;
  const QString op = QInputDialog::getItem(
      parent, "New kernel", "Write a working example of", ops,
      definitions.empty() ? static_cast<int>(ops.indexOf("matmul")) : 0, false, &accepted);
  const auto defined = std::ranges::find(definitions, op.toStdString(), &PlugIn::name);
  const QStringList languages{"Python (*.py)", "C (*.c)", "C++ (*.cpp)", "CUDA (*.cu)"};
  QString file = accepted
                     ? ask_for_file(parent, "New kernel", "my_" + op,
                                    defined == definitions.end() ? languages : languages.first(1))
                     : QString();
  if (const std::string path = file.toStdString(); !path.empty()) {
    // The dialog has asked before it names a file that is there.
    write_file(path, defined == definitions.end()
                         ? example_kernel(find_operator(op.toStdString()), path)
                         : example_kernel(*defined, path));
  }
  return file;
}

QString ask_and_write_definition(QWidget* parent) {
  QString file = ask_for_file(parent, "New operator", "add_rms_norm", {"Python (*.py)"});
  if (!file.isEmpty()) {
    definition_name(file.toStdString());
    write_file(file.toStdString(), example_definition());
  }
  return file;
}

void show_verification(QWidget* parent, const RunRequest& request, const Selection& ticked) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Verify");
  dialog.resize(900, 560);
  QLabel* const outcome =
      make_plain_label("outcome", "Trying the golden cases, and odd and aligned shapes…");
  auto* const report = new CodeView("verification");
  dialog.setLayout(
      make_column({outcome, report, make_dialog_buttons(&dialog, QDialogButtonBox::Close)}));
  TaskQueue tasks;
  QObject::connect(&tasks, &TaskQueue::failed, outcome, &QLabel::setText);
  tasks.add([&](const std::stop_token& stop) {
    const auto tell = [outcome](const std::string& step) {
      QMetaObject::invokeMethod(outcome, [=] { outcome->setText(to_qt("Trying " + step + "…")); });
    };
    return [=, rows = verify_plug_ins(request.device, request.settings, ticked, stop, tell)] {
      const auto backwards = std::views::reverse(rows);
      const auto last = std::ranges::find_if(
          backwards, [](const Verification& row) { return is_failure(row.verdict.status); });
      outcome->setText(last == backwards.end() ? "No failure was found."
                                               : to_qt(last->impl + " fails on " + last->name +
                                                       ": " + last->verdict.reason));
      report->setPlainText(to_qt(verifications_report(rows)));
    };
  });
  dialog.exec();
}

bool allows_kernels(QWidget* parent, RunInfo& run) {
  const std::string question = question_before_kernels(run);
  run.kernels_allowed = question.empty() || confirm(parent, "Run its code", to_qt(question));
  return run.kernels_allowed && ask_for_variables(run, [&](const std::string& wanted) {
           QInputDialog dialog(parent);
           dialog.setWindowTitle("A variable of that run");
           dialog.setLabelText("<p>" + to_qt(wanted).toHtmlEscaped());
           dialog.setTextEchoMode(QLineEdit::Password);
           return dialog.exec() == QDialog::Accepted
                      ? std::optional(dialog.textValue().toStdString())
                      : std::nullopt;
         });
}

}  // namespace opscope::gui
