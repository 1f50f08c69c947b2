#include <fmt/format.h>
#include <sys/resource.h>

#include <QApplication>
#include <QPushButton>

#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "engine/history/history.h"
#include "gui/charts/chart_view.h"
#include "gui/history/run_list.h"
#include "gui/report/results_view.h"
#include "gui/shell/main_window.h"
#include "gui/shell/page.h"
#include "gui/widgets/table_view.h"
#include "tests/support/made_up.h"

// The window on a history of 2,000 runs and 500,000 results. Their times are made up, so keep the
// file apart from real histories. Needs a display; Xvfb will do.
namespace opscope::test {
namespace {

constexpr int stored_runs = 2000;

void fill_history(const std::filesystem::path& path) {
  Run run = made_up_run({.presets = {{"tf-fused-conv"}}}, [](const Case& one) {
    return static_cast<float>(one.problem.flops() / 1e5);
  });
  run.cases.resize(250);
  run.results.resize(250);
  run.info.cases = run.info.results = 250;
  History history(path, History::Access::write);
  for (int i = static_cast<int>(history.list().size()); i < stored_runs; ++i) {
    run.info.uuid = run.info.label = fmt::format("made up {}", i);
    run.info.started_at =
        fmt::format("2026-{:02}-{:02}T{:02}:00:00Z", 1 + i / 280, 1 + i / 10 % 28, i % 10);
    run.info.machine["onednn"] = fmt::format("3.{}", i / 300);
    // The runs that get opened have as many samples as any run can.
    for (std::size_t position = 0; i == stored_runs - 2 && position < run.results.size();
         ++position) {
      for (Round& round : run.results[position]->rounds) {
        round.times_us.resize(400, round.times_us[10]);
        round.probes_us.resize(400, round.probes_us[10]);
        round.waits_us.resize(400);
      }
    }
    history.import(run);
  }
}

void time_window(const std::filesystem::path& path) {
  gui::MainWindow window({.device = "cpu", .history = path});
  window.show();
  QObject::connect(&window, &gui::MainWindow::error_shown,
                   [](const QString& message) { qFatal("%s", qPrintable(message)); });
  const auto time = [&](const char* what, const char* target, const auto& action) {
    const Stopwatch watch;
    action();
    window.finish_work();
    QApplication::processEvents();
    window.repaint();
    fmt::print("{}: {:.0f} ms{}\n", what, 1e3 * watch.seconds(), target);
  };
  time("Showing the window", "", [] {});
  time("Opening History", " (target: 500 ms)", [&] { window.show_history(); });
  window.results().panel().table().select_row(7);
  time("A trend over all runs", " (target: 200 ms)",
       [&] { window.results().findChild<QPushButton*>("trend")->click(); });
  const Chart& trend = window.results().panel().chart_view().chart();
  fmt::print("  {}; {}\n", trend.title, trend.subtitle);
  time("Opening another run", "",
       [&] { window.page().findChild<gui::RunList*>()->select({1000}); });
  time("Opening Compare, with its first comparison", "", [&] { window.show_comparison(); });
  time("A comparison", " (target: 200 ms)",
       [&] { window.page().findChild<gui::RunList*>()->select({stored_runs, 1}); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("Peak memory: {} MB (target: 300 MB)\n", usage.ru_maxrss * 1024 / 1'000'000);
}

}  // namespace
}  // namespace opscope::test

/// The argument is the history, which is made if need be.
int main(int argc, char** argv) {
  using namespace opscope;
  return report_errors("bench_large_history", [&] {
    const QApplication application(argc, argv);
    if (argc != 2) {
      throw InputError("name a file for the history, of about 1 GB");
    }
    test::fill_history(argv[1]);
    test::time_window(argv[1]);
    return 0;
  });
}
