// The window with 25,000 results: how long it keeps events waiting, and its peak memory. Each pass
// is a process of its own, so that it has its own peak. Needs a display; Xvfb will do.

#include <fmt/format.h>
#include <sys/resource.h>

#include <QApplication>
#include <QComboBox>
#include <QLineEdit>
#include <QScrollBar>
#include <QSpinBox>
#include <QThread>
#include <QTimer>

#include <QMouseEvent>
#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "engine/base/text.h"
#include "engine/history/history.h"
#include "engine/statistics/statistics.h"
#include "gui/charts/bar_view.h"
#include "gui/charts/chart_view.h"
#include "gui/charts/plot_view.h"
#include "gui/history/run_list.h"
#include "gui/report/results_view.h"
#include "gui/shell/heap.h"
#include "gui/shell/main_window.h"
#include "gui/shell/page.h"
#include "gui/widgets/table_view.h"
#include "gui/widgets/text.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

constexpr const char* sweep = "n=1,c=1:200,h=4,w=4,k=1:125,r=1,s=1";

/// Its times are made up, and it has as many samples as a run at the default settings.
void store_large_run(const std::filesystem::path& path) {
  Run run = made_up_run({.shapes = {sweep}}, [](const Case& one) {
    return static_cast<float>(one.problem.flops() / 1e4) *
           static_cast<float>(10 + stable_hash(one.key()) % 7);
  });
  run.info.settings.device.threads = 2;
  run.info.ceilings = {{{"f32", 100}}, {{"L2", 1 << 20, 200}, {"main memory", 0, 10}}};
  for (std::optional<Result>& result : run.results) {
    for (Round& round : result->rounds) {
      for (std::vector<float>* samples : {&round.times_us, &round.probes_us, &round.waits_us}) {
        samples->resize(300, samples->at(10));
      }
    }
  }
  History(path, History::Access::write).import(run);
  run.info.uuid = "slower";
  for (std::size_t i = 0; i < run.results.size(); i += 3) {
    run.set_result(
        i, made_up_result(std::vector<float>(
               rounds_per_case, static_cast<float>(2 * run.results[i]->timing->median_us))));
  }
  History(path, History::Access::write).import(run);
}

class Driver {
 public:
  explicit Driver(const RunOptions& options) : window_(options) { window_.show(); }

  gui::MainWindow& window() { return window_; }
  template <class Widget>
  Widget& control(const char* name) {
    return *window_.page().findChild<Widget*>(name);
  }

  /// Does it, and turns the event loop until the window has rested for a while.
  void step(const std::string& what, const std::function<void()>& action) {
    constexpr double rest_s = 0.3;
    const Stopwatch whole;
    action();
    double longest_s = whole.seconds();
    for (Stopwatch resting; resting.seconds() < rest_s; QThread::msleep(5)) {
      const Stopwatch turn;
      QApplication::processEvents();
      longest_s = std::max(longest_s, turn.seconds());
      const auto* const list = window_.page().findChild<gui::RunList*>();
      const bool is_working =
          window_.page().panel().is_working() || (list != nullptr && list->is_working());
      resting = window_.running() || is_working ? Stopwatch() : resting;
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("{:<34} done in {:6.2f} s, longest freeze {:3.0f} ms, peak {} MB\n", what,
               whole.seconds() - rest_s, 1e3 * longest_s, usage.ru_maxrss * 1024 / 1'000'000);
  }

  /// Each frame is a move of the mouse, and all the painting that follows.
  static void pan(gui::PlotView& plot) {
    constexpr int frames = 60;
    const auto send = [&](QEvent::Type type, int step) {
      const QPointF place = plot.rect().center() + QPoint(step, step / 2);
      QMouseEvent event(type, place, place,
                        type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton,
                        type == QEvent::MouseButtonRelease ? Qt::NoButton : Qt::LeftButton, {});
      QApplication::sendEvent(&plot, &event);
    };
    std::vector<float> ms;
    send(QEvent::MouseButtonPress, 0);
    for (int step = 5; step < frames + 5; ++step) {
      const Stopwatch watch;
      send(QEvent::MouseMove, step);
      QApplication::processEvents();
      QApplication::processEvents();
      ms.push_back(static_cast<float>(1e3 * watch.seconds()));
    }
    send(QEvent::MouseButtonRelease, frames);
    plot.show_whole();
    fmt::print("  a frame of panning: median {:.1f} ms, longest {:.1f} ms\n", median(ms),
               quantile(ms, 1));
  }

  void explore(const std::filesystem::path& folder) {
    auto& charts = control<QComboBox>("chart_choice");
    gui::ReportPanel& panel = window_.page().panel();
    for (int i = charts.count(); i-- > 0;) {
      step(charts.itemText(i).toStdString(), [&] { charts.setCurrentIndex(i); });
      if (const Chart& chart = panel.chart_view().chart();
          chart.is_a_plane() && chart.id != "trend") {
        pan(panel.chart_view().plot());
      }
    }
    step("Scrolling", [&] { panel.chart_view().bars().verticalScrollBar()->setValue(200'000); });
    step("Selecting", [&] { panel.table().select_row(24'000); });
    step("Sorting", [&] { control<QComboBox>("sort_by").setCurrentText("Time"); });
    step("Filtering", [&] { control<QLineEdit>("row_filter").setText("1x1"); });
    step("Copying all rows", [&] {
      panel.table().select_row(std::nullopt);
      panel.table().copy_rows();
    });
    for (const char* name : {"large.png", "large.csv", "large.html"}) {
      step(std::string("Exporting ") + name,
           [&] { panel.export_to(gui::to_qt((folder / name).string())); });
    }
    step("Top 20", [&] { control<QSpinBox>("top").setValue(20); });
    step("Grouping", [&] { control<QComboBox>("group_by").setCurrentText("Kind of layer"); });
  }

 private:
  gui::MainWindow window_;
};

}  // namespace
}  // namespace opscope::test

int main(int argc, char** argv) {
  opscope::gui::share_one_heap();
  using namespace opscope;
  return report_errors("bench_large_run", [&] {
    const std::string pass = argc == 3 ? argv[1] : "";
    if (pass != "store" && pass != "open" && pass != "compare" && pass != "measure") {
      throw InputError(
          "give store, open, compare or measure, and a history that is not a real one");
    }
    const std::filesystem::path history = argv[2];
    if (pass == "store") {
      test::store_large_run(history);
      return 0;
    }
    const QApplication application(argc, argv);
    test::Driver driver({{.shapes = {pass == "measure" ? test::sweep : "m=8,n=8,k=8"}},
                         "cpu",
                         {.device = {.threads = 1}, .max_time_s = 0.001},
                         "",
                         history});
    fmt::print(
        "Targets: no freeze of 100 ms, a frame in 33 ms, and but for compare under 400 MB.\n");
    driver.step("Starting", [] {});
    driver.step(pass, [&] {
      if (pass == "measure") {
        driver.window().start_run();
      } else {
        pass == "open" ? driver.window().show_history() : driver.window().show_comparison();
      }
    });
    driver.explore(test::TempFolder().path());
    return 0;
  });
}
