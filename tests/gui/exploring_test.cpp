#include <QWheelEvent>

#include "gui/report/results_view.h"
#include "gui/widgets/table_view.h"
#include "tests/gui/window_fixture.h"
#include "tests/support/made_up.h"

namespace opscope::test {
namespace {

/// With ceilings. Its sizes set its cases apart on the roofline.
Run roofed_run(const char* shape = "m=16:2048:x2,n=512,k=512", float factor = 1) {
  Run run =
      made_up_run({.shapes = {shape}, .choices = {.impls = {"onednn"}}}, [=](const Case& one) {
        return (one.problem.shape.at("m") == 64 ? factor : 1) *
               static_cast<float>(20 + one.problem.flops() / 8e4);
      });
  run.info.settings.device.threads = 2;
  run.info.ceilings = {{{"f32", 100}}, {{"L2", 1 << 20, 200}, {"main memory", 0, 10}}};
  return run;
}

gui::PlotView& plot_of(MainWindow& window) {
  gui::PlotView& plot = chart_of(window).plot();
  QApplication::processEvents();
  plot.replot();
  return plot;
}

QPoint place_of(const gui::PlotView& plot, double x, double y) {
  return QPointF(plot.axes().x(x), plot.axes().y(y)).toPoint();
}

void move_to(QWidget& plot, QPoint place, Qt::MouseButtons held = Qt::NoButton) {
  QMouseEvent event(QEvent::MouseMove, place, place, Qt::NoButton, held, {});
  QApplication::sendEvent(&plot, &event);
}

void drag(QWidget& plot, QPoint from, QPoint to, Qt::MouseButton button = Qt::LeftButton,
          Qt::KeyboardModifiers keys = {}) {
  QTest::mousePress(&plot, button, keys, from);
  move_to(plot, to, button);
  QTest::mouseRelease(&plot, button, keys, to);
}

void turn_wheel(QWidget& plot, QPoint place, int notches) {
  QWheelEvent event(place, place, {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase, false);
  QApplication::sendEvent(&plot, &event);
}

QList<double> ends_of(const Scale& scale) {
  return {scale.low, scale.high};
}

QStringList words_in(const Scene& scene) {
  QStringList words;
  for (const Figure& figure : scene.data) {
    if (const auto* const text = std::get_if<Text>(&figure)) {
      words << to_qt(text->words);
    }
  }
  return words;
}

}  // namespace

/// Dragging, zooming and selecting in the charts that have two numeric axes.
class ExploringTest : public WindowFixture {
  Q_OBJECT

  std::unique_ptr<MainWindow> open_on(const Run& run, const char* chart) const {
    History(history_path(), History::Access::write).import(run);
    auto window = open();
    window->show_history();
    window->finish_work();
    choose(*window, "chart_choice", chart);
    return window;
  }

 private slots:
  void dragging_pans_the_wheel_zooms_and_back_undoes_each() {
    const auto window = open_on(roofed_run(), "Roofline");
    gui::PlotView& plot = plot_of(*window);
    const Ranges whole = plot.axes();
    const QPoint middle = plot.axisRect()->center();

    drag(plot, middle, middle + QPoint(100, 30));
    const Ranges panned = plot_of(*window).axes();
    QVERIFY(std::abs(whole.x(panned.x.low) - (whole.x.from - 100)) < 1);
    QVERIFY(std::abs(whole.y(panned.y.low) - (whole.y.from - 30)) < 1);

    const double under_pointer = plot.xAxis->pixelToCoord(middle.x());
    turn_wheel(plot, middle, 3);
    const Ranges zoomed = plot_of(*window).axes();
    QVERIFY(zoomed.x.low > panned.x.low && zoomed.x.high < panned.x.high &&
            zoomed.y.high < panned.y.high);
    QVERIFY(std::abs(zoomed.x(under_pointer) - middle.x()) < 5);
    trigger(*window, "go_back");
    QCOMPARE(ends_of(plot_of(*window).axes().x), ends_of(panned.x));

    turn_wheel(plot, {middle.x(), plot.axisRect()->bottom() + 10}, 2);
    QVERIFY(plot.axes().x.low > panned.x.low);
    QCOMPARE(ends_of(plot.axes().y), ends_of(panned.y));
    QTest::keyClick(&plot, Qt::Key_Backspace);
    QTest::keyClick(&plot, Qt::Key_Backspace);
    QCOMPARE(ends_of(plot.axes().x), ends_of(whole.x));
    QVERIFY(!plot.can_go_back());

    turn_wheel(plot, middle, -4000);
    QVERIFY(plot.axes().x.high < 1e15);
  }

  void a_box_zooms_names_more_points_and_is_exported_as_it_stands() {
    const auto window = open_on(roofed_run(), "Roofline");
    gui::PlotView& plot = plot_of(*window);
    const std::vector<Point> points = chart_of(*window).chart().lines.at(0).points;
    const QString smallest = to_qt(points[0].label);
    QVERIFY(!words_in(plot.scene()).contains(smallest));
    QVERIFY(points.back().size > 2 * points[0].size);

    const QPoint corner = place_of(plot, points[0].x, points[0].y) + QPoint(-20, 8);
    const QPoint other = place_of(plot, points[2].x, points[2].y) + QPoint(20, -30);
    const double left = plot.xAxis->pixelToCoord(corner.x());
    drag(plot, corner, other, Qt::RightButton);
    QCOMPARE(plot_of(*window).axes().x.low, left);
    QVERIFY(words_in(plot.scene()).contains(smallest));
    move_to(plot, place_of(plot, points[1].x, points[1].y));
    QVERIFY(std::abs(std::stod(plot.readout().at(0)) / points[1].x - 1) < 0.01);
    QCOMPARE(plot.readout().at(2), points[1].text);

    for (const bool keeps_view : {true, false}) {
      const auto file = folder() / (keeps_view ? "part.svg" : "whole.svg");
      trigger(*window, "chart", [&](QDialog& dialog) {
        if (qobject_cast<QFileDialog*>(&dialog)) {
          child<QLineEdit>(dialog, "fileNameEdit").setText(to_qt(file.string()));
        } else {
          auto& title = child<QLineEdit>(dialog, "slide_title");
          child<QCheckBox>(dialog, "keeps_view").setChecked(keeps_view);
          // The costliest of all is out of view, so the part is headed by another.
          const bool is_right =
              title.text().contains(to_qt(points.back().label)) != keeps_view &&
              title.text().contains(keeps_view ? "costs most" : "The costliest case");
          title.setText(is_right ? "Mine & <yours>" : "");
        }
        dialog.accept();
      });
      const QString svg = to_qt(slurp(file));
      QVERIFY(svg.contains(">Mine &#38; &#60;yours&#62;</text>"));
      QCOMPARE(svg.contains('>' + to_qt(points.back().label)), !keeps_view);
    }
  }

  void points_and_rows_select_each_other() {
    const auto window = open_on(roofed_run(), "Roofline");
    gui::PlotView& plot = plot_of(*window);
    gui::TableView& table = window->page().panel().table();
    const std::vector<Point> points = chart_of(*window).chart().lines.at(0).points;
    const auto place = [&](std::size_t i) { return place_of(plot, points[i].x, points[i].y); };
    drag(plot, place(1) + QPoint(-6, 6), place(3) + QPoint(6, -6), Qt::LeftButton,
         Qt::ShiftModifier);
    QCOMPARE(table.selected_rows(), (std::vector<std::size_t>{1, 2, 3}));
    QVERIFY(!chart_of(*window).viewpoint().is_zoomed());
    QTest::mouseClick(&plot_of(*window), Qt::LeftButton, Qt::ControlModifier, place(0));
    QCOMPARE(table.selected_rows(), (std::vector<std::size_t>{0, 1, 2, 3}));
    table.select_rows({5, 7});
    QCOMPARE(chart_of(*window).viewpoint().selected, (std::vector<std::size_t>{5, 7}));
  }

  void a_heat_map_is_read_and_selected_by_its_tiles() {
    const auto window = open_on(roofed_run("m=16:64:16,n=8:24:8,k=8"), "Heat map");
    gui::PlotView& plot = plot_of(*window);
    move_to(plot, place_of(plot, 2.5, 0.5));
    QCOMPARE(plot.readout().at(0), "48");
    QCOMPARE(plot.readout().at(1), "8");
    child<QToolButton>(window->page(), "box_select").click();
    drag(plot, place_of(plot, 0.2, 0.2), place_of(plot, 0.8, 2.8));
    const std::vector<std::size_t> rows = window->page().panel().table().selected_rows();
    QCOMPARE(rows.size(), 3);
    for (const std::size_t row : rows) {
      QCOMPARE(window->results().run()->cases[row].problem.shape.at("m"), 16);
    }
  }

  void a_zoomed_heat_map_is_headed_by_the_tiles_in_view() {
    const auto window = open_on(roofed_run("m=16:64:16,n=8:24:8,k=8"), "Heat map");
    gui::PlotView& plot = plot_of(*window);
    drag(plot, place_of(plot, 0.1, 0.1), place_of(plot, 1.9, 1.9), Qt::RightButton);
    const auto file = folder() / "part.svg";
    window->page().panel().export_to(to_qt(file.string()));
    window->finish_work();
    QVERIFY2(to_qt(slurp(file)).contains(">m=32, n=16 has the highest"), slurp(file).c_str());
  }

  void the_view_stays_while_results_come_in() {
    const Run whole = roofed_run();
    auto live = std::make_shared<Run>(whole);
    live->set_cases(whole.cases);
    live->info.state = RunState::running;
    const auto window = open();
    gui::ResultsView& results = window->results();
    results.begin_run(live);
    const auto give = [&](std::size_t first, std::size_t last) {
      window->finish_work();
      for (std::size_t i = first; i <= last; ++i) {
        results.set_result(i, *whole.results[i]);
      }
      results.set_info(RunInfo(results.run()->info));
    };
    give(0, 3);
    choose(*window, "chart_choice", "Roofline");
    turn_wheel(plot_of(*window), plot_of(*window).axisRect()->center(), 2);
    const Ranges chosen = plot_of(*window).axes();
    give(4, 7);
    QCOMPARE(chart_of(*window).chart().lines.at(0).points.size(), 8);
    QCOMPARE(ends_of(plot_of(*window).axes().x), ends_of(chosen.x));
    QCOMPARE(ends_of(plot_of(*window).axes().y), ends_of(chosen.y));
  }

  void a_case_has_its_samples_by_round_and_a_gpu_its_clocks() {
    Run run = roofed_run();
    run.info.device = "cuda:0";
    for (int mhz = 1500; Round & round : run.results[2]->rounds) {
      round.clocks = Clocks{.sm_mhz = mhz -= 100};
    }
    const auto window = open_on(run, "Time");
    window->page().panel().table().select_row(2);
    child<QPushButton>(window->page(), "show_samples").click();
    QCOMPARE(chart_of(*window).chart().series.at(1), "round 2, 1300 MHz");
    QCOMPARE(chart_of(*window).chart().lines.at(1).points.size(), 21);
    choose(*window, "chart_choice", "Distribution of the selected case");
    QCOMPARE(plot_of(*window).graphCount(), 5);
    choose(*window, "chart_choice", "GPU clocks of the selected case");
    QCOMPARE(chart_of(*window).chart().lines.at(0).points.back().y, 1000);
  }

  void a_second_run_has_an_arrow_for_each_case_that_moved() {
    History(history_path(), History::Access::write).import(roofed_run());
    const auto window = open_on(roofed_run("m=16:2048:x2,n=512,k=512", 2), "Time");
    window->show_comparison();
    window->finish_work();
    choose(*window, "chart_choice", "Roofline");
    const Chart& chart = chart_of(*window).chart();
    QCOMPARE(chart.lines.at(0).points.size(), 8);
    for (std::size_t i = 0; const Point& point : chart.lines.at(1).points) {
      QCOMPARE(point.from.has_value(), i++ == 2);
      QVERIFY(!point.from || std::abs((*point.from)[1] / point.y - 2) < 1e-3);
    }
  }
};

TEST(Window, exploring) {
  EXPECT_EQ(failures_of<ExploringTest>(), 0);
}

}  // namespace opscope::test

#include "exploring_test.moc"
