#include "gui/shell/remembered.h"

#include <QDir>
#include <QGuiApplication>
#include <QScreen>
#include <QSettings>
#include <QSplitter>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/shape_file.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

QSettings stored() {
  return QSettings("opscope", "opscope");
}

QString splitter_key(qsizetype number) {
  return QString("splitters/%1").arg(number);
}

std::filesystem::path entries_folder() {
  return data_folder() / "opened";
}

std::string text_or_nothing(const QString& file) {
  try {
    return file.isEmpty() ? "" : read_file(entries_folder() / file.toStdString(), max_text_bytes);
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

// Stored as a list of "preset op op ...".
std::vector<PresetChoice> remembered_ticks() {
  std::vector<PresetChoice> ticks;
  for (const QString& entry : stored().value("ticks").toStringList()) {
    ticks.push_back(
        {entry.section(' ', 0, 0).toStdString(), split(entry.section(' ', 1).toStdString(), ' ')});
  }
  const bool has_ticked_entry =
      std::ranges::any_of(stored().value("entries").toList(),
                          [](const QVariant& entry) { return entry.toMap()["ticked"].toBool(); });
  return ticks.empty() && !has_ticked_entry && remembered_kernels().empty()
             ? std::vector<PresetChoice>{{std::string(starter_preset)}}
             : ticks;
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

std::vector<UserEntry> remembered_entries() {
  std::vector<UserEntry> entries;
  for (const QVariant& stored_entry : stored().value("entries").toList()) {
    const QVariantMap entry = stored_entry.toMap();
    const QString file = entry["file"].toString();
    entries.push_back({file.isEmpty(), entry["name"].toString().toStdString(),
                       text_or_nothing(file), entry["ticked"].toBool(),
                       split(entry["ops"].toString().toStdString(), ',')});
  }
  return entries;
}

void remember_entries(std::vector<UserEntry> entries, std::set<std::string>& known) {
  for (const UserEntry& entry : entries) {
    known.insert(entry.name);
  }
  std::ranges::copy_if(remembered_entries(), std::back_inserter(entries),
                       [&](const UserEntry& entry) { return !known.contains(entry.name); });
  QVariantList list;
  QStringList files;
  for (const UserEntry& entry : entries) {
    const QString file =
        entry.is_shape ? "" : QString("%1.json").arg(stable_hash(entry.text), 16, 16, QChar('0'));
    if (const QDir folder(to_qt(entries_folder().string()));
        !entry.is_shape && !folder.exists(file)) {
      folder.mkpath(".");
      write_file(entries_folder() / file.toStdString(), entry.text);
    }
    files << file;
    list << QVariantMap{{"name", to_qt(entry.name)},
                        {"file", file},
                        {"ticked", entry.is_ticked},
                        {"ops", to_qt(join(entry.ops))}};
  }
  for (const QVariant& old : stored().value("entries").toList()) {
    if (const QString file = old.toMap()["file"].toString();
        !file.isEmpty() && !files.contains(file)) {
      QDir(to_qt(entries_folder().string())).remove(file);
    }
  }
  stored().setValue("entries", list);
}

QStringList remembered_kernels() {
  return stored().value("kernels").toStringList();
}

QVariantMap remembered_settings() {
  return stored().value("settings").toMap();
}

void remember_settings(const QStringList& kernels, const QVariantMap& values) {
  QSettings settings = stored();
  settings.setValue("kernels", kernels);
  settings.setValue("settings", values);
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
  const QSize usual(1280, 800);
  const QSize title_bar(0, 40);
  window_->resize(QGuiApplication::platformName() == "offscreen"
                      ? usual
                      : usual.boundedTo(window_->screen()->availableSize() - title_bar));
  for (qsizetype i = 0; i < splitters_.size(); ++i) {
    splitters_[i]->restoreState(standard_[i]);
  }
}

}  // namespace opscope::gui
