#pragma once

#include <QFileSystemWatcher>
#include <QTimer>
#include <QWidget>

#include "engine/import/kernels/kernel_files.h"
#include "engine/model/set_up/plug_in.h"

class QCheckBox;
class QPushButton;

namespace opscope::gui {

inline constexpr const char* kernel_files_filter = "Kernels (*.py *.c *.cpp *.cc *.cxx *.cu *.so)";

/// The user's definitions and kernels, each with a button to remove it, and the buttons that go
/// with them. It notices when their files are saved.
class KernelList : public QWidget {
  Q_OBJECT

 public:
  explicit KernelList(const PlugIns& initial);

  /// As they were last read.
  const PlugIns& files() const { return kernels_; }
  bool is_empty() const { return kernels_.user_files().empty(); }
  /// Both throw an InputError. `add` tells a definition by its text. `read_again` returns whether
  /// any file has changed.
  void add(const QString& file);
  bool read_again();
  /// One that cannot be read stays in the list, marked so.
  void restore(const QString& file);
  /// Of those too.
  QStringList paths() const;

  /// The name of the one that was added or saved last. There must be one.
  std::string latest() const;
  bool is_watching() const;
  void set_watching(bool watching);
  /// Watch can still be switched.
  void set_busy(bool busy);
  /// Verify is disabled unless `obstacle` is empty, and its tooltip then gives that.
  void set_verify_obstacle(const QString& obstacle);

 signals:
  /// One was added or removed.
  void changed();
  void saved();
  void add_wanted();
  void verify_wanted();

 private:
  void add_row(const QString& path, const QString& trouble);
  void show_files();
  void watch_files();
  void notice_change();

  PlugIns kernels_;
  std::string latest_;
  std::map<QString, QString> unread_;  ///< Why, by path.
  QString verify_obstacle_;
  bool busy_ = false;
  QPushButton* add_;
  QPushButton* verify_;
  QCheckBox* watch_;
  QWidget* rows_;
  QFileSystemWatcher watcher_;
  QTimer settling_;
};

}  // namespace opscope::gui
