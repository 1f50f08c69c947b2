#include "gui/shell/about.h"

#include <qcustomplot.h>

#include <QMessageBox>
#include <QSvgRenderer>

#include "engine/history/schema.h"
#include "engine/model/run.h"
#include "engine/wording/labels.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

QIcon application_icon() {
  QPixmap picture(256, 256);
  picture.fill(Qt::transparent);
  QPainter painter(&picture);
  QSvgRenderer(QString(":/opscope.svg")).render(&painter);
  painter.end();
  return picture;
}

void show_about(QWidget* parent, const std::vector<DeviceInfo>& devices) {
  QString text = QString(
                     "opscope %1\n"
                     "Checked benchmarks of deep-learning operators\n\n"
                     "Measuring method %2, history format %3\n"
                     "Qt %4, QCustomPlot %5 (GPL-3.0-or-later)")
                     .arg(to_qt(opscope_version()))
                     .arg(method_version)
                     .arg(history_version)
                     .arg(qVersion(), QCUSTOMPLOT_VERSION_STR);
  for (const DeviceInfo& device : devices) {
    text += to_qt("\n\nDevice " + device.id + (device.host.empty() ? "" : " on " + device.host) +
                  (device.usable() ? "" : ": " + device.unavailable));
    for (const auto& [name, value] : device.record) {
      text += to_qt('\n' + fact_title(name) + ": " + value);
    }
  }
  QMessageBox box(QMessageBox::NoIcon, "About opscope", text, QMessageBox::Close, parent);
  box.setTextFormat(Qt::PlainText);
  box.setTextInteractionFlags(Qt::TextSelectableByMouse);
  box.setIconPixmap(application_icon().pixmap(64));
  box.exec();
}

}  // namespace opscope::gui
