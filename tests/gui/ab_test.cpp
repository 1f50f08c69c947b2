#include <QPlainTextEdit>

#include "gui/history/run_list.h"
#include "gui/report/redraw_timer.h"
#include "gui/widgets/table_view.h"
#include "tests/gui/window_fixture.h"
#include "tests/support/made_up.h"

namespace opscope::test {

/// A/B comparisons, and results that another program has disturbed.
class AbTest : public WindowFixture {
  Q_OBJECT

  static QString summary(MainWindow& window) {
    window.finish_work();
    return child<QPlainTextEdit>(window.page(), "summary").toPlainText();
  }

  /// One thread each, which another program is least likely to disturb.
  static void fill_in(QDialog& dialog, double max_time_s, double threshold) {
    for (QSpinBox* threads : dialog.findChildren<QSpinBox*>("threads")) {
      threads->setValue(1);
    }
    child<QDoubleSpinBox>(dialog, "max_time").setValue(max_time_s);
    child<QDoubleSpinBox>(dialog, "threshold").setValue(threshold);
  }

  void store(const std::function<void(Run&)>& change) const {
    Run run =
        made_up_run({.shapes = {"ic8ih9oc8kh3", "ic9ih9oc8kh3"}}, [](const Case&) { return 100; });
    run.info.settings.device.threads = 1;
    run.info.machine.merge(machine_facts());
    change(run);
    History(history_path(), History::Access::write).import(run);
  }

 private slots:
  void the_dialog_starts_a_comparison_that_is_stored_and_exported() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    trigger(*window, "ab", [](QDialog& dialog) {
      fill_in(dialog, 0.05, 7);
      child<QComboBox>(child<QWidget>(dialog, "side_b"), "isa").setCurrentText("sse4");
      dialog.accept();
    });
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY2(summary(*window).contains("took turns"), qPrintable(summary(*window)));
    QVERIFY(summary(*window).contains("sse4"));
    QCOMPARE(child<QDoubleSpinBox>(window->page(), "threshold").value(), 7);
    QVERIFY(export_to(*window, folder() / "table.csv"));
    QCOMPARE(slurp(folder() / "table.csv"),
             shell(folder(), "opscope compare A B --db history.db --format csv").out);
  }

  void the_chart_fills_in_while_it_runs_and_stop_keeps_it() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    trigger(*window, "ab", [](QDialog& dialog) {
      fill_in(dialog, 20, 0);
      dialog.accept();
    });
    QTRY_VERIFY_WITH_TIMEOUT(summary(*window).contains("geomean"), patience_ms);
    QVERIFY(window->running());
    auto& table = window->page().panel().table();
    table.select_row(0);
    child<QDoubleSpinBox>(window->page(), "threshold").setValue(3);
    click(*window, "stop");
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY(summary(*window).contains("geomean"));
    QCOMPARE(stored_run().info.state, RunState::stopped);
    QVERIFY(table.selected_row() == 0);
    QCOMPARE(child<QDoubleSpinBox>(window->page(), "threshold").value(), 3);
  }

  void a_mistake_is_shown_in_the_dialog() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QString shown;
    trigger(*window, "ab", [&](QDialog& dialog) {
      auto& environment = child<QLineEdit>(child<QWidget>(dialog, "side_b"), "environment");
      environment.setText("<b>");
      QTest::keyClick(&environment, Qt::Key_Return);
      shown = child<QLabel>(dialog, "ab_error").text();
      dialog.reject();
    });
    QVERIFY2(shown.contains("side B") && shown.contains("<b>"), qPrintable(shown));
    QVERIFY(!window->running());
  }

  void one_click_settles_the_unclear_cases() {
    store([](Run& run) { run.set_result(1, made_up_result({100})); });
    store([](Run&) {});
    const auto window = open();
    window->show_comparison();
    window->finish_work();
    child<QDoubleSpinBox>(window->page(), "threshold").setValue(99);
    QVERIFY2(summary(*window).contains("1 same, 1 unclear"), qPrintable(summary(*window)));
    child<QPushButton>(window->page(), "settle").click();
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY2(summary(*window).contains("1 unclear case took turns in runs 3 and 4"),
             qPrintable(summary(*window)));
    QVERIFY2(summary(*window).contains("2 same"), qPrintable(summary(*window)));
    QVERIFY(!child<QPushButton>(window->page(), "settle").isEnabled());
  }

  static void a_view_that_is_costly_to_draw_is_drawn_less_often() {
    using namespace std::chrono_literals;
    QVERIFY(gui::RedrawTimer::pause_after(5ms) == 400ms);
    QVERIFY(gui::RedrawTimer::pause_after(100ms) == 2s);
    QVERIFY(gui::RedrawTimer::pause_after(5s) == 20s);
  }

  void a_disturbed_result_is_drawn_hollow_and_named() {
    store([](Run& run) { run.results[0]->disturbed = run.results[1]->disturbed = true; });
    store([](Run&) {});
    const auto window = open();
    window->show_history();
    window->finish_work();
    const auto filled = [&] {
      return pixels_of_colour(chart_of(*window).grab().toImage(), colour_of("f32"));
    };
    const int calm = filled();
    child<gui::RunList>(window->page()).select({1});
    window->finish_work();
    QCOMPARE(window->results().run()->info.id, 1);
    QVERIFY(table_texts(*window).at(0).contains("disturbed"));
    QTRY_VERIFY(filled() < calm / 2);
  }
};

TEST(Window, ab) {
  EXPECT_EQ(failures_of<AbTest>(), 0);
}

}  // namespace opscope::test

#include "ab_test.moc"
