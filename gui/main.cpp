#include <CLI/CLI.hpp>
#include <QApplication>
#include <QBuffer>
#include <QTimer>
#include <atomic>
#include <iostream>

#include "engine/app/signal_watcher.h"
#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset.h"
#include "gui/report/results_view.h"
#include "gui/shell/desktop.h"
#include "gui/shell/heap.h"
#include "gui/shell/main_window.h"
#include "gui/shell/page.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// What to do without being asked, in this order.
struct Script {
  bool run = false;
  bool watch = false;
  std::vector<std::string> exports;
  std::optional<std::string> title;  ///< Of the charts among those.
  std::string screenshot;
  bool quit = false;
  std::vector<std::string> compared;  ///< Runs to show on the Compare page.
  bool keeps_settings = false;        ///< It names none, so those of last time hold.
};

void complain(const std::string& message) {
  std::cerr << "opscope-gui: " << printable(message) << '\n';
}

/// Mistakes are reported before a window opens.
void check_arguments(const RunOptions& options, const Script& script,
                     const std::vector<DeviceInfo>& devices) {
  const DeviceInfo device = options.choose_among(devices);
  Selection selection = options.selection_on(device);
  if (selection.presets.empty() && selection.shapes.empty()) {
    selection.presets = {{std::string(starter_preset)}};
    selection.filter.clear();
  }
  select_cases(selection, device);
  for (const std::string& path : script.exports) {
    if (!ReportPanel::can_export_to(to_qt(path))) {
      throw InputError("--export " + in_quotes(path) +
                       " must end in .png, .svg, .pdf, .csv, .json or .html");
    }
  }
}

void require_display(const Script& script) {
  for (const char* variable : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
    if (!qEnvironmentVariableIsEmpty(variable)) {
      return;
    }
  }
  if (!script.quit) {
    throw InputError("there is no display; use `opscope run`, or add --quit to work off screen");
  }
  qputenv("QT_QPA_PLATFORM", "offscreen");
}

void save_screenshot(MainWindow& window, const std::string& path) {
  QCoreApplication::processEvents();  // Layouts and queued repaints.
  QCoreApplication::processEvents();
  QBuffer buffer;
  window.grab().save(&buffer, "PNG");
  write_file(path, buffer.data().toStdString());
}

/// The steps after the run. Without one, they apply to the newest stored run.
int finish_script(MainWindow& window, const Script& script) {
  try {
    if (!script.compared.empty()) {
      window.compare_named(script.compared);
    } else if (!script.run && !script.exports.empty()) {
      window.show_history();
    }
    window.finish_work();
    const Run* const run = window.results().run();
    // A script must learn of further files, and of pages that are left out.
    const QObject while_exporting;
    QObject::connect(&window.page().panel(), &ReportPanel::exported, &while_exporting,
                     [](const QString& message, bool has_pages) {
                       if (has_pages) {
                         complain(message.toStdString());
                       }
                     });
    for (const std::string& path : script.exports) {
      if (!window.page().panel().has_report()) {
        throw InputError("there is no run to export");
      }
      window.page().panel().export_to(to_qt(path), script.title);
      window.finish_work();
    }
    if (!script.screenshot.empty()) {
      save_screenshot(window, script.screenshot);
    }
    return script.run && run && run->info.failures > 0 ? exit_failed : exit_ok;
  } catch (const InputError& error) {
    complain(error.what());
    return exit_bad_input;
  }
}

int show_window(const RunOptions& options, const Script& script,
                const std::vector<DeviceInfo>& devices) {
  MainWindow window(options, devices, script.keeps_settings);
  int status = exit_ok;
  QObject::connect(&window, &MainWindow::error_shown, &window, [&](const QString& message) {
    complain(message.toStdString());
    status = script.quit ? exit_bad_input : status;
  });
  const auto finish = [&] {
    const int outcome = finish_script(window, script);
    status = std::max(status, outcome);
    if (script.quit) {
      window.close();
    }
  };
  if (script.watch) {
    window.watch_kernels();
  }
  window.show();
  QTimer::singleShot(0, &window, [&] {
    if (!script.run) {
      finish();
      return;
    }
    window.start_run();
    if (window.running()) {
      QObject::connect(&window, &MainWindow::run_ended, &window, finish, Qt::SingleShotConnection);
    } else {
      complain("the selection has no case to run");
      QCoreApplication::exit(status = exit_bad_input);
    }
  });
  QApplication::exec();
  return status;
}

int run_program(int argc, char** argv) {
  RunOptions options;
  Script script;
  CLI::App parser("Checked benchmarks of deep-learning operators, in a window.", "opscope-gui");
  add_selection_options(parser, options);
  add_server_options(parser, options);
  add_device_option(parser, options);
  add_settings_options(parser, options);
  add_run_options(parser, options);
  const std::vector<CLI::Option*> for_the_run = parser.get_options();
  add_history_option(parser, options);
  parser.add_flag("--run", script.run, "Start the run at once");
  parser.add_flag("--watch", script.watch,
                  "Run at once, and again whenever a kernel's or a definition's file is saved");
  parser.add_option("--compare", script.compared, "Then open these runs on the Compare page")
      ->type_name("RUN");
  parser
      .add_option("--export", script.exports,
                  "Then write the chart (.png, .svg, .pdf), table (.csv, .json) or report (.html). "
                  "Without --run, that of the newest stored run")
      ->type_name("FILE");
  parser.add_option("--title", script.title, "Of an exported chart, in place of its finding")
      ->needs("--export");
  parser.add_option("--screenshot", script.screenshot, "Then save the window as a PNG")
      ->type_name("FILE");
  parser.add_flag("--quit", script.quit, "Then quit");
  if (const std::optional<int> status = parse_arguments(parser, argc, argv)) {
    return *status;
  }
  if (script.watch && options.settings.device.plug_ins.user_files().empty()) {
    throw InputError("--watch requires --kernel or --define");
  }
  script.run = script.run || script.watch;
  script.keeps_settings = !script.run && std::ranges::all_of(for_the_run, &CLI::Option::empty);
  options.include_plug_ins();
  require_display(script);

  // The watcher must start before Qt's threads, and end before the application does.
  int qt_argc = 1;
  std::optional<QApplication> application;
  std::atomic<bool> ready = false;
  const SignalWatcher watcher([&] {
    if (!ready) {
      std::_Exit(exit_stopped);
    }
    QMetaObject::invokeMethod(&*application, &QApplication::closeAllWindows, Qt::QueuedConnection);
  });
  options.read_shape_files();
  const std::vector<DeviceInfo> devices = options.survey_devices();
  // With nothing ticked, the window runs one kernel's examples. Several kernels' are typed for it.
  if (options.settings.device.plug_ins.user_kernel_names().size() > 1 ||
      options.settings.device.plug_ins.definitions.size() > 1) {
    options.selection = options.selection_on(pick_device(devices, options.device));
  }
  check_arguments(options, script, devices);
  gui::fit_to_desktop(application.emplace(qt_argc, argv));
  ready = true;
  return show_window(options, script, devices);
}

}  // namespace
}  // namespace opscope::gui

int main(int argc, char** argv) {
  opscope::gui::share_one_heap();
  return opscope::report_errors("opscope-gui",
                                [&] { return opscope::gui::run_program(argc, argv); });
}
