#include "gui/widgets/dialogs.h"

#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>

namespace opscope::gui {

QString ask_for_file(QWidget* parent, const QString& title, const QString& suggested_name,
                     const QStringList& filters) {
  QFileDialog dialog(parent, title);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setNameFilters(filters);
  const auto follow = [&dialog](const QString& filter) {
    dialog.setDefaultSuffix(filter.section("*.", -1).chopped(1));
  };
  QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog, follow);
  follow(filters.front());
  dialog.selectFile(suggested_name);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

bool confirm(QWidget* parent, const QString& action, const QString& question) {
  QMessageBox box(QMessageBox::Warning, action, question, QMessageBox::Cancel, parent);
  box.setTextFormat(Qt::PlainText);
  const QAbstractButton* const go_ahead = box.addButton(action, QMessageBox::DestructiveRole);
  box.setDefaultButton(QMessageBox::Cancel);
  box.exec();
  return box.clickedButton() == go_ahead;
}

}  // namespace opscope::gui
