#include "gui/charts/slide_dialog.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QSpinBox>

#include "gui/widgets/controls.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

std::optional<ChartExport> ask_about_slide(QWidget* parent, ChartExport suggested, bool is_image) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Export chart");
  dialog.setMinimumWidth(720);
  auto* const form = new QFormLayout(&dialog);
  const Chart& chart = *suggested.chart;
  QLineEdit* const title =
      make_line_edit("slide_title", to_qt(chart.title),
                     to_qt(chart.finding.empty() ? chart.title : chart.finding));
  title->setCursorPosition(0);
  form->addRow("&Title", title);
  auto* const keeps_view = named("keeps_view", new QCheckBox("Only the part that is in &view"));
  keeps_view->setChecked(true);
  form->addRow("", keeps_view);
  form->setRowVisible(keeps_view, suggested.viewpoint.is_zoomed());
  const auto add_side = [&](const char* label, const char* name, int pixels) {
    auto* const side = named(name, new QSpinBox);
    side->setRange(min_png_side, max_png_side);
    side->setSuffix(" px");
    side->setValue(pixels);
    form->addRow(label, side);
    form->setRowVisible(side, is_image);
    return side;
  };
  const QSpinBox* const width = add_side("&Width", "width", suggested.size.width());
  const QSpinBox* const height = add_side("&Height", "height", suggested.size.height());
  auto* const buttons =
      make_dialog_buttons(&dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  if (dialog.exec() != QDialog::Accepted) {
    return std::nullopt;
  }
  suggested.heading = title->text().trimmed().toStdString();
  suggested.size = is_image ? QSize(width->value(), height->value()) : suggested.size;
  if (!keeps_view->isChecked()) {
    suggested.viewpoint = {.hidden = suggested.viewpoint.hidden};
  }
  return suggested;
}

}  // namespace opscope::gui
