// How quickly the window answers, and whether it changes the times. Needs a display; Xvfb will do.

#include <fmt/format.h>

#include <QApplication>
#include <QEventLoop>
#include <QTimer>

#include "engine/base/stopwatch.h"
#include "engine/history/history.h"
#include "engine/statistics/statistics.h"
#include "gui/charts/chart_view.h"
#include "gui/report/results_view.h"
#include "gui/shell/main_window.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

bool has_a_bar(const Chart& chart) {
  return std::ranges::any_of(chart.groups, [](const BarGroup& group) {
    return std::ranges::any_of(group.bars, [](const Bar& bar) { return bar.value.has_value(); });
  });
}

/// Clicks Run, and then opens the run in History. A 5 ms timer shows how long events have to wait.
void time_responses(const TempFolder& folder, const std::string& preset, const RunOptions& base) {
  RunOptions options = base;
  options.selection.presets = {{preset}};
  options.device = "cpu";
  options.history = folder / "responses.db";
  gui::MainWindow window(options);
  window.show();
  QEventLoop loop;
  QTimer::singleShot(500, &loop, &QEventLoop::quit);
  loop.exec();

  const auto* const chart = &window.results().panel().chart_view();
  const Stopwatch since_click;
  Stopwatch since_tick;
  double first_bar_s = 0;
  double longest_hold_s = 0;
  QTimer ticker;
  ticker.setTimerType(Qt::PreciseTimer);
  QObject::connect(&ticker, &QTimer::timeout, [&] {
    longest_hold_s = std::max(longest_hold_s, since_tick.seconds());
    since_tick = {};
    if (first_bar_s == 0 && has_a_bar(chart->chart())) {
      window.repaint();
      first_bar_s = since_click.seconds();
    }
  });
  QObject::connect(&window, &gui::MainWindow::run_ended, [&] {
    QTimer::singleShot(300, &window, &gui::MainWindow::show_history);
    QTimer::singleShot(1000, &loop, &QEventLoop::quit);
  });
  ticker.start(5);
  window.start_run();
  loop.exec();
  fmt::print(
      "{}: first bar after {:.2f} s (target: 2 s); longest wait for the event loop {:.0f} ms "
      "(target: 100 ms)\n",
      preset, first_bar_s, 1e3 * longest_hold_s);
}

/// The two real programs take turns, each going first in half of the pairs.
void compare_programs(const TempFolder& folder, int pairs) {
  const std::string arguments = " --preset quick --device cpu --db pairs.db --label ";
  std::vector<std::vector<float>> per_case;
  std::vector<float> per_pair;
  for (int pair = 0; pair < pairs; ++pair) {
    std::vector<std::string> commands{"opscope run" + arguments + "terminal",
                                      "opscope-gui --run --quit" + arguments + "window"};
    std::swap(commands[0], commands[pair % 2]);
    if (const Outcome outcome = shell(folder, commands[0] + " && " + commands[1]);
        outcome.status != 0) {
      throw std::runtime_error(outcome.err);
    }
    History history(folder / "pairs.db", History::Access::read);
    const Run terminal = history.load(history.find("terminal"));
    const Run window = history.load(history.find("window"));
    per_case.resize(terminal.cases.size());
    std::vector<double> ratios;
    for (std::size_t i = 0; i < per_case.size(); ++i) {
      ratios.push_back(*window.results[i]->timing->paced / *terminal.results[i]->timing->paced);
      per_case[i].push_back(static_cast<float>(ratios.back()));
    }
    per_pair.push_back(static_cast<float>(geometric_mean(ratios)));
  }
  std::vector<double> medians(per_case.size());
  std::ranges::transform(per_case, medians.begin(), median);
  fmt::print(
      "Window over command line, paced, median of {} pairs: geomean {:.3f}, layers from {:.3f} "
      "to {:.3f} (target: within 3%)\nGeomean of each pair: {:.3f}\n",
      pairs, geometric_mean(medians), std::ranges::min(medians), std::ranges::max(medians),
      fmt::join(per_pair, " "));
}

}  // namespace
}  // namespace opscope::test

/// The argument is the number of pairs of runs.
int main(int argc, char** argv) {
  using namespace opscope;
  return report_errors("bench_window", [&] {
    const QApplication application(argc, argv);
    const test::TempFolder folder;
    test::time_responses(folder, "quick", {});
    test::time_responses(folder, "tf-fused-conv",
                         {.selection = {.batches = {1}}, .settings = {.max_time_s = 0.05}});
    if (const int pairs = argc > 1 ? std::stoi(argv[1]) : 10; pairs > 0) {
      test::compare_programs(folder, pairs);
    }
    return 0;
  });
}
