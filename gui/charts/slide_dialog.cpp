#include "gui/charts/slide_dialog.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QSpinBox>

#include "gui/widgets/controls.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

std::optional<ChartExport> ask_about_slide(QWidget* parent, const ChartExport& in_view,
                                           const ChartExport& whole, bool is_image) {
  QDialog dialog(parent);
  dialog.setWindowTitle("Export chart");
  dialog.setMinimumWidth(720);
  auto* const form = new QFormLayout(&dialog);
  const auto title_for = [&](bool is_part) {
    const Chart& chart = *(is_part ? in_view : whole).chart;
    return to_qt(chart.finding.empty() ? chart.title : chart.finding);
  };
  QLineEdit* const title =
      make_line_edit("slide_title", to_qt(whole.chart->title), title_for(true));
  title->setCursorPosition(0);
  form->addRow("&Title", title);
  auto* const keeps_view = named("keeps_view", new QCheckBox("Only the part that is in &view"));
  keeps_view->setChecked(true);
  form->addRow("", keeps_view);
  form->setRowVisible(keeps_view, in_view.viewpoint.is_zoomed());
  QObject::connect(keeps_view, &QCheckBox::toggled, title, [&](bool is_part) {
    if (title->text() == title_for(!is_part)) {
      title->setText(title_for(is_part));
    }
  });
  const auto add_side = [&](const char* label, const char* name, int pixels) {
    auto* const side = named(name, new QSpinBox);
    side->setRange(min_png_side, max_png_side);
    side->setSuffix(" px");
    side->setValue(pixels);
    form->addRow(label, side);
    form->setRowVisible(side, is_image);
    return side;
  };
  const QSpinBox* const width = add_side("&Width", "width", whole.size.width());
  const QSpinBox* const height = add_side("&Height", "height", whole.size.height());
  auto* const buttons =
      make_dialog_buttons(&dialog, QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  form->addRow(buttons);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  if (dialog.exec() != QDialog::Accepted) {
    return std::nullopt;
  }
  ChartExport suggested = keeps_view->isChecked() ? in_view : whole;
  suggested.heading = title->text().trimmed().toStdString();
  suggested.size = is_image ? QSize(width->value(), height->value()) : suggested.size;
  return suggested;
}

}  // namespace opscope::gui
