#pragma once

#include <gtest/gtest.h>

#include <QApplication>
#include <QSettings>

#include "engine/history/history.h"
#include "gui/shell/page.h"
#include "gui/widgets/table_view.h"
#include "tests/gui/driving.h"
#include "tests/support/support.h"

namespace opscope::test {

/// The real window on the real CPU engine, with a history and settings of its own for each test.
class WindowFixture : public QObject {
  Q_OBJECT

  std::optional<TempFolder> folder_;

 protected:
  std::unique_ptr<MainWindow> open(Selection selection = {}, double max_time_s = 0.02) const {
    auto window = std::make_unique<MainWindow>(
        RunOptions{std::move(selection), "cpu", {.max_time_s = max_time_s}, "", history_path()});
    window->resize(1280, 800);
    window->show();
    window->finish_work();
    return window;
  }

  /// As the program does when it is given no option.
  std::unique_ptr<MainWindow> open_as_left() const {
    auto window = std::make_unique<MainWindow>(RunOptions{.history = history_path()},
                                               std::vector<DeviceInfo>(), true);
    window->show();
    window->finish_work();
    return window;
  }

  const TempFolder& folder() const { return *folder_; }
  std::filesystem::path history_path() const { return folder() / "history.db"; }
  Run stored_run() const { return History(history_path(), History::Access::read).load(1); }

 private slots:
  void init() {
    folder_.emplace();
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                       to_qt(folder().path().string()));
    qputenv("XDG_DATA_HOME", folder().path().c_str());
    qputenv("XDG_CACHE_HOME", folder().path().c_str());
  }
};

/// Runs a class's slots in an application of their own. All classes are in one program, which
/// builds much faster, and each is one test to GoogleTest.
template <class Slots>
int failures_of() {
  std::string program = "window_tests";
  std::array<char*, 2> arguments{program.data(), nullptr};
  int count = 1;
  const QApplication application(count, arguments.data());
  QApplication::setAttribute(Qt::AA_Use96Dpi);
  Slots tests;
  return QTest::qExec(&tests);
}

}  // namespace opscope::test
