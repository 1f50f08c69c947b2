#include <QAbstractItemModelTester>
#include <QCheckBox>
#include <QDoubleSpinBox>
#include <QMenu>

#include "gui/benchmark/settings/settings_form.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

/// Choosing, running, stopping and exporting.
class BenchmarkPageTest : public WindowFixture {
  Q_OBJECT

 private slots:
  void tick_run_export_and_find_it_after_a_restart() {
    auto window = open();
    const QAbstractItemModelTester tester(child<QTableView>(window->results(), "results").model());
    QVERIFY(estimate(*window).startsWith("12 cases, about"));
    tick(*window, "Data gradient");
    QVERIFY(estimate(*window).startsWith("24 cases"));
    QTest::keyClicks(&child<QLineEdit>(*window, "batches"), "1");
    QTest::keyClicks(&child<QLineEdit>(*window, "label"), "<b>mine</b>");
    child<QDoubleSpinBox>(*window, "max_time").setValue(0.15);

    click(*window, "run");
    QTRY_VERIFY_WITH_TIMEOUT(bars_drawn(*window) > 0, patience_ms);
    QVERIFY(window->running());
    QVERIFY(!child<QAction>(*window, "run").isEnabled());
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY(child<QLabel>(*window, "status").text().contains("finished: 24 ok"));
    const QStringList rows = table_texts(*window);
    QCOMPARE(rows.filter("|ok").size(), 24);

    export_with(*window, "export_chart", folder() / "chart", {1111, 777});
    const QImage image(to_qt((folder() / "chart.png").string()));
    QCOMPARE(image.size(), QSize(1111, 777));
    for (const SeriesStyle& style : styles_for(chart_of(*window).chart().series)) {
      QVERIFY(pixels_of_colour(image, QColor(style.colour).rgb()) > 1000);
    }
    export_with(*window, "export_table", folder() / "table.csv");
    QCOMPARE(slurp(folder() / "table.csv"),
             shell(folder(), "opscope history export 1 --db history.db").out);
    QVERIFY(window->close());

    window = open();
    QVERIFY(estimate(*window).startsWith("24 cases"));
    window->show_history();
    window->finish_work();
    const QAbstractItemModel& runs = *child<QTableView>(*window, "runs").model();
    QCOMPARE(runs.rowCount(), 1);
    QVERIFY(runs.index(0, 0).data().toString().startsWith("1  “<b>mine</b>” Quick look"));
    QVERIFY(
        child<QTextBrowser>(window->results(), "details").toPlainText().contains("<b>mine</b>"));
    QCOMPARE(table_texts(*window), rows);
    QVERIFY(bars_drawn(*window) > 0);
  }

  void stop_keeps_what_was_measured() {
    const auto window = open({.batches = {1}}, 3);
    click(*window, "run");
    QTRY_VERIFY_WITH_TIMEOUT(bars_drawn(*window) > 0, patience_ms);
    click(*window, "stop");
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    const Run run = stored_run();
    QVERIFY(run.info.state == RunState::stopped);
    QVERIFY(run.results.front()->timing.has_value());
    QCOMPARE(bars_drawn(*window), run.info.results);
    QVERIFY(table_texts(*window).back().contains("not measured"));
    QVERIFY(child<QAction>(*window, "run").isEnabled());
  }

  void closing_mid_run_does_the_same() {
    const auto window = open({.batches = {1}}, 3);
    click(*window, "run");
    QTRY_VERIFY_WITH_TIMEOUT(bars_drawn(*window) > 0, patience_ms);
    window->close();
    QTRY_VERIFY_WITH_TIMEOUT(!window->isVisible(), patience_ms);
    QVERIFY(stored_run().info.state == RunState::stopped);
    QVERIFY(stored_run().results.front()->timing.has_value());
  }

  void each_suite_opens_on_its_own_chart() {
    const std::vector<std::array<const char*, 4>> suites{
        {"pytorch-qpool", "short", "Bandwidth", "shuffles:"},
        {"caffe2-rowwise", "^32x512", "Compression against error", "|3.92×|"},
        {"nervana-int16", "L4", "Speed-up over f32", "gemm:"}};
    for (const auto& [preset, filter, chart, cell] : suites) {
      Selection selection{.presets = {{preset}}, .filter = filter};
      selection.batches.resize(std::string_view(preset) == "caffe2-rowwise" ? 0 : 1, 1);
      const auto window = open(selection, 0.005);
      QVERIFY(run_to_the_end(*window));
      QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), chart);
      QVERIFY(!chart_of(*window).chart().series.empty());
      QVERIFY(bars_drawn(*window) > 0 || !chart_of(*window).chart().lines.empty());
      QCOMPARE(table_texts(*window).filter("|ok"), table_texts(*window));
      QVERIFY2(!table_texts(*window).filter(cell).empty(), cell);
    }
  }

  void each_study_opens_on_its_own_chart() {
    const auto window = open({.shapes = {"mb1ic16ih8oc16kh3"}}, 0.001);
    for (const auto& [action, chart] : {std::pair{"explore", "Time against workspace"},
                                        {"best", "Ranking"},
                                        {"fills", "Time by input data"}}) {
      QSignalSpy ended(window.get(), &MainWindow::run_ended);
      click(*window, action);
      QVERIFY2(ended.wait(patience_ms), action);
      window->finish_work();
      QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), chart);
      QVERIFY(table_texts(*window).filter("|ok").size() > 1);
    }
    choose(*window, "chart_choice", "Roofline");
    QCOMPARE(chart_of(*window).chart().id, "roofline");
    export_with(*window, "export_report", folder() / "report.html");
    QVERIFY(to_qt(slurp(folder() / "report.html")).contains("Roofline"));
  }

  void the_answer_leads_and_one_click_tries_the_neighbours_or_the_algorithms() {
    const auto window = open({.shapes = {"ic3ih9oc8kh1nsmall", "ic68ih20oc16kh3nlarge"}}, 0.005);
    QVERIFY(run_to_the_end(*window));
    const std::string printed = shell(folder(), "opscope history show 1 --db history.db").out;
    QVERIFY2(to_qt(printed).simplified().contains(
                 answer(*window).section(QChar::LineSeparator, 0, 0).section('\n', 0, 0)),
             printed.c_str());
    QVERIFY2(answer(*window).contains("For large"), qPrintable(answer(*window)));
    QSignalSpy ended(window.get(), &MainWindow::run_ended);
    emit child<QTextBrowser>(window->page(), "answer").anchorClicked({});
    QVERIFY(ended.wait(patience_ms));
    QCOMPARE(chart_of(*window).chart().id, "neighbours");
    QVERIFY(!table_texts(*window).filter("large, 80 input channels").empty());

    QVERIFY(run_to_the_end(*window));
    emit child<QTextBrowser>(window->page(), "answer").anchorClicked({"algorithms"});
    QVERIFY(ended.wait(patience_ms));
    window->finish_work();
    QCOMPARE(chart_of(*window).chart().id, "algorithms");
  }

  void a_message_moves_nothing() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto places = [&] {
      QApplication::processEvents();
      return QList{chart_of(*window).mapTo(window.get(), QPoint()),
                   child<QLineEdit>(*window, "batches").mapTo(window.get(), QPoint())};
    };
    const QList<QPoint> before = places();
    QVERIFY(!export_to(*window, folder() / "no" / "chart.png"));
    child<QLineEdit>(*window, "sweeps").setText(QString("nothing").repeated(30) + "=1");
    QVERIFY(estimate(*window).startsWith("Cannot run") &&
            child<QLabel>(*window, "error").isVisible());
    QCOMPARE(places(), before);
  }

  void a_long_preset_offers_its_quick_version() {
    const auto window = open({.presets = {{"tf-fused-conv"}}}, 1);
    QVERIFY2(estimate(*window).contains("The quick version takes about"),
             qPrintable(estimate(*window)));
    const QString offered = estimate(*window).section("takes ", 1).chopped(1);
    child<QCheckBox>(*window, "quick").click();
    QVERIFY2(estimate(*window).startsWith("256 cases, " + offered), qPrintable(estimate(*window)));
  }

  void the_quick_version_uses_the_time_that_is_shown() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}}, 2);
    auto& quick = child<QCheckBox>(*window, "quick");
    auto& time = child<QDoubleSpinBox>(*window, "max_time");
    const auto& form = child<gui::SettingsForm>(*window);
    quick.click();
    QCOMPARE(time.value(), 0.1);
    quick.click();
    QCOMPARE(time.value(), 2.0);
    quick.click();
    time.setValue(0.5);
    QCOMPARE(form.request().settings.max_time_s, 0.5);
    quick.click();
    QCOMPARE(time.value(), 0.5);
  }

  void a_menu_of_several_choices_stays_open() {
    const auto window = open();
    QMenu& menu = *child<QPushButton>(*window, "layouts").menu();
    menu.popup({});
    for (int step = 0; step < 10; ++step) {  // Qt 6.8 takes no click until the mouse has moved.
      const QPointF place(10 + step, 10);
      QMouseEvent move(QEvent::MouseMove, place, menu.mapToGlobal(place), Qt::NoButton, {}, {});
      QApplication::sendEvent(&menu, &move);
    }
    for (const int i : {0, 2}) {
      QTest::mouseClick(&menu, Qt::LeftButton, {},
                        menu.actionGeometry(menu.actions().at(i)).center());
      QVERIFY(menu.isVisible());
    }
    menu.close();
    QCOMPARE(child<QPushButton>(*window, "layouts").text(), "library's layout, nhwc");
  }

  void a_failed_export_is_reported() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto& error = child<QLabel>(*window, "error");
    for (const std::string name : {"full.png", "full.svg", "full.pdf", "full.csv"}) {
      std::filesystem::create_symlink("/dev/full", folder() / name);
      QVERIFY(!export_to(*window, folder() / name));
      QVERIFY(error.isVisible());
      QVERIFY2(error.text().contains(to_qt(name + ": No space left")), qPrintable(error.text()));
    }
  }

  void an_unusable_history_is_reported() {
    folder().write("history.db", std::string(500, 'x'));
    const auto window = open();
    QVERIFY(run_to_the_end(*window));
    QVERIFY(child<QLabel>(*window, "error").text().contains("history.db: file is not a database"));
    QVERIFY(child<QAction>(*window, "run").isEnabled());
  }

  void the_page_says_why_it_cannot_run() {
    const auto window = open();
    tick(*window, "Quick look");
    QCOMPARE(estimate(*window), "Cannot run: tick a preset");
    QVERIFY(!child<QAction>(*window, "run").isEnabled());
    QTest::keyClicks(&child<QLineEdit>(*window, "search"), "INCEPTION relu");
    QVERIFY(child<QTreeWidget>(*window).findItems("Start here", {}).at(0)->isHidden());
    tick(*window, "TensorFlow fused convolution");
    QVERIFY(estimate(*window).startsWith("256 cases"));
    child<QPushButton>(*window, "layouts").menu()->actions().back()->trigger();
    QTRY_VERIFY(estimate(*window).startsWith("128 cases"));
    QTest::keyClicks(&child<QLineEdit>(*window, "batches"), "many");
    QTRY_VERIFY(estimate(*window).contains("not 'many'"));
    QVERIFY(!child<QAction>(*window, "run").isEnabled());
  }

  void the_program_runs_exports_and_quits() {
    const std::string program =
        "opscope-gui --device cpu --shape ic8ih9oc8kh3 --max-time 0.01 --run --quit";
    QCOMPARE(shell(folder(), program + " --export a.csv --export a.png --screenshot b.png").status,
             0);
    QVERIFY(to_qt(slurp(folder() / "a.csv")).contains("\"ok\""));
    QCOMPARE(QImage(to_qt((folder() / "b.png").string())).size(), QSize(1280, 800));
    for (const char* mistake :
         {" --export no/a.png", " --export a.gif", " --preset nope", " --db ."}) {
      QVERIFY2(shell(folder(), program + mistake).status == 2, mistake);
    }
  }
};

TEST(Window, benchmark_page) {
  EXPECT_EQ(failures_of<BenchmarkPageTest>(), 0);
}

}  // namespace opscope::test

#include "benchmark_page_test.moc"
