#include "gui/views/remembered.h"

#include <QSettings>
#include <QSplitter>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/catalog/builtin_presets.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

QSettings stored() {
  return QSettings("opscope", "opscope");
}

QString splitter_key(qsizetype number) {
  return QString("splitters/%1").arg(number);
}

}  // namespace

// Stored as a list of "preset op op ...".
std::vector<PresetChoice> remembered_ticks() {
  std::vector<PresetChoice> ticks;
  for (const QString& entry : stored().value("ticks").toStringList()) {
    ticks.push_back(
        {entry.section(' ', 0, 0).toStdString(), split(entry.section(' ', 1).toStdString(), ' ')});
  }
  return ticks.empty() ? std::vector<PresetChoice>{{std::string(starter_preset)}} : ticks;
}

void remember_ticks(const std::vector<PresetChoice>& ticks) {
  QStringList entries;
  for (const auto& [name, ops, imported] : ticks) {
    if (!imported) {
      entries << to_qt(name + ' ' + join(ops, " "));
    }
  }
  stored().setValue("ticks", entries);
}

std::vector<std::string> remembered_servers() {
  return names_of(stored().value("servers").toStringList(), &QString::toStdString);
}

void remember_server(const std::string& host) {
  QStringList servers = stored().value("servers").toStringList() << to_qt(host);
  servers.removeDuplicates();
  stored().setValue("servers", servers);
}

void forget_server(const std::string& host) {
  QStringList servers = stored().value("servers").toStringList();
  servers.removeAll(to_qt(host));
  stored().setValue("servers", servers);
}

WindowLayout::WindowLayout(QWidget& window)
    : window_(&window), splitters_(window.findChildren<QSplitter*>()) {
  for (const QSplitter* splitter : splitters_) {
    standard_ << splitter->saveState();
  }
  reset();
}

void WindowLayout::recall() {
  window_->restoreGeometry(stored().value("geometry").toByteArray());
  for (qsizetype i = 0; i < splitters_.size(); ++i) {
    splitters_[i]->restoreState(stored().value(splitter_key(i)).toByteArray());
  }
}

void WindowLayout::remember() const {
  QSettings settings = stored();
  settings.setValue("geometry", window_->saveGeometry());
  for (qsizetype i = 0; i < splitters_.size(); ++i) {
    settings.setValue(splitter_key(i), splitters_[i]->saveState());
  }
}

void WindowLayout::reset() {
  window_->setWindowState(Qt::WindowNoState);
  window_->resize(1280, 800);
  for (qsizetype i = 0; i < splitters_.size(); ++i) {
    splitters_[i]->restoreState(standard_[i]);
  }
}

}  // namespace opscope::gui
