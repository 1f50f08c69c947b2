#include "gui/widgets/dialogs.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QMessageBox>
#include <QPushButton>
#include <QSpinBox>

#include "gui/charts/chart_export.h"
#include "gui/widgets/controls.h"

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

std::optional<QSize> ask_for_png_size(QWidget* parent, QSize suggested) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Image size");
  auto* const form = new QFormLayout(&dialog);
  const auto add_side = [&](const char* label, const char* name, int pixels) {
    auto* const side = named(name, new QSpinBox);
    side->setRange(min_png_side, max_png_side);
    side->setSuffix(" px");
    side->setValue(pixels);
    form->addRow(label, side);
    return side;
  };
  const QSpinBox* const width = add_side("&Width", "width", suggested.width());
  const QSpinBox* const height = add_side("&Height", "height", suggested.height());
  auto* const buttons =
      make_dialog_buttons(&dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  if (dialog.exec() != QDialog::Accepted) {
    return std::nullopt;
  }
  return QSize(width->value(), height->value());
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
