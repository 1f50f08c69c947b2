// The real window on the real CPU engine, driven as a user would.

#include <QAbstractItemModelTester>
#include <QClipboard>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMessageBox>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QSettings>
#include <QSignalSpy>
#include <QSvgRenderer>
#include <QTest>
#include <QTextBrowser>
#include <QToolBar>
#include <QTreeWidget>

#include "engine/history/history.h"
#include "gui/charts/bar_plot.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/history_page.h"
#include "gui/views/main_window.h"
#include "gui/views/page.h"
#include "gui/views/results_view.h"
#include "gui/views/run_list.h"
#include "gui/views/table_view.h"
#include "tests/gui/driving.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

namespace opscope::test {

class WindowTest : public QObject {
  Q_OBJECT

  std::unique_ptr<MainWindow> open(Selection selection = {}, double max_time_s = 0.02) const {
    auto window = std::make_unique<MainWindow>(
        RunOptions{std::move(selection), "cpu", {.max_time_s = max_time_s}, "", history_path()});
    window->resize(1280, 800);
    window->show();
    return window;
  }

  std::filesystem::path history_path() const { return *folder_ / "history.db"; }
  Run stored_run() const { return History(history_path(), History::Access::read).load(1); }

  /// Of two layers. The second is measured in one round only.
  static void store(const std::string& label, float us, const std::filesystem::path& path) {
    Run run =
        made_up_run({.shapes = {"ic8ih9oc8kh3", "ic9ih9oc8kh3"}}, [=](const Case&) { return us; });
    run.set_result(1, made_up_result({us}));
    run.results[1]->provisional = true;
    run.info.state = RunState::stopped;
    run.info.label = label;
    run.info.settings.max_time_s = 0.005;
    History(path, History::Access::write).import(run);
  }

  std::vector<RunInfo> stored_runs() const {
    return History(history_path(), History::Access::read).list();
  }

  std::optional<TempFolder> folder_;

 private slots:
  void init() {
    folder_.emplace();
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                       to_qt(folder_->path().string()));
    qputenv("XDG_DATA_HOME", folder_->path().c_str());
  }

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
    QVERIFY(child<QLabel>(*window, "status").text().endsWith("finished: 24 ok"));
    const QStringList rows = table_texts(*window);
    QCOMPARE(rows.filter("|ok|").size(), 24);

    export_with(*window, "export_chart", *folder_ / "chart", {1111, 777});
    const QImage image(to_qt((*folder_ / "chart.png").string()));
    QCOMPARE(image.size(), QSize(1111, 777));
    for (const std::size_t series : {0, 1}) {
      QVERIFY(pixels_of_colour(image, gui::series_brush(series).color().rgb()) > 5000);
    }
    export_with(*window, "export_table", *folder_ / "table.csv");
    QCOMPARE(slurp(*folder_ / "table.csv"),
             shell(*folder_, "opscope history export 1 --db history.db").out);
    QVERIFY(window->close());

    window = open();
    QVERIFY(estimate(*window).startsWith("24 cases"));
    window->show_history();
    const QAbstractItemModel& runs = *child<QTableView>(*window, "runs").model();
    QCOMPARE(runs.rowCount(), 1);
    QCOMPARE(runs.index(0, 2).data(), "<b>mine</b>");
    QVERIFY(child<QTextBrowser>(window->results()).toPlainText().contains("<b>mine</b>"));
    QCOMPARE(table_texts(*window), rows);
    QVERIFY(bars_drawn(*window) > 0);
  }

  void runs_are_searched_renamed_noted_pinned_and_deleted() {
    store("old", 100, history_path());
    store("new", 200, history_path());
    const auto window = open();
    window->show_history();
    const gui::RunList& list = child<gui::RunList>(window->page());
    QTest::keyClicks(&child<QLineEdit>(list, "run_search"), "OLD");
    QTRY_COMPARE(list.shown().size(), 1);
    QCOMPARE(window->results().run()->info.label, "old");

    trigger(*window, "notes", typing("<h1>a fan</h1>"));
    QTRY_VERIFY(child<QTextBrowser>(window->results()).toPlainText().contains("<h1>a fan</h1>"));
    trigger(*window, "pin");
    trigger(*window, "rename", typing("<i>older"));
    QTRY_COMPARE(window->results().run()->info.label, "<i>older");
    QVERIFY(stored_runs().back().is_baseline);

    trigger(*window, "delete", clicking(QMessageBox::RejectRole));
    QCOMPARE(stored_runs().size(), 2);
    trigger(*window, "delete", clicking(QMessageBox::DestructiveRole));
    QTRY_VERIFY(!window->results().run());
    QCOMPARE(stored_runs().size(), 1);
  }

  void a_run_is_imported_resumed_repeated_and_charted_as_a_trend() {
    store("theirs", 100, *folder_ / "theirs.db");
    const auto window = open();
    window->show_history();
    child<gui::HistoryPage>(*window).import({to_qt((*folder_ / "theirs.db").string())});
    QTRY_VERIFY(child<QLabel>(*window, "status").text().endsWith("1 run added"));
    for (const char* action : {"resume", "repeat"}) {
      trigger(*window, action);
      QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
      QVERIFY(child<QLabel>(*window, "status").text().endsWith("finished: 2 ok"));
      window->show_history();
      QVERIFY(!child<QAction>(window->page(), "resume").isEnabled());
    }
    QCOMPARE(stored_runs().size(), 2);

    window->page().panel().table().select_row(1);
    child<QPushButton>(window->results(), "trend").click();
    QCOMPARE(child<QCustomPlot>(child<gui::ChartView>(window->results())).graph(0)->dataCount(), 2);
    export_with(*window, "export_chart", *folder_ / "trend.svg");
    QVERIFY(to_qt(slurp(*folder_ / "trend.svg")).contains("over 2 runs"));
  }

  void runs_are_compared_exported_and_their_unclear_cases_measured_again() {
    store("<b>old", 1e6, history_path());
    store("new", 2e6, history_path());
    const auto window = open();
    window->show_comparison();
    gui::ReportPanel& panel = window->page().panel();
    const auto summary = [&] {
      return child<QPlainTextEdit>(window->page(), "summary").toPlainText();
    };
    QVERIFY2(summary().contains("against Run 1 “<b>old”"), qPrintable(summary()));
    QVERIFY(summary().contains("1 slower, 1 unclear; geomean 2.00×"));
    QCOMPARE(child<gui::ChartView>(window->page(), "samples").chart().lines.size(), 2);
    for (std::size_t chart = 0; chart < 3; ++chart) {
      panel.choose_chart(chart);
      QVERIFY(panel.export_to(to_qt((*folder_ / "chart.png").string())));
      QVERIFY(pixels_of_colour(QImage(to_qt((*folder_ / "chart.png").string())),
                               gui::series_brush(1).color().rgb()) > 100);
    }
    QVERIFY(panel.export_to(to_qt((*folder_ / "table.csv").string())));
    QCOMPARE(slurp(*folder_ / "table.csv"),
             shell(*folder_, "opscope compare 1 2 --db history.db --format csv").out);

    child<QComboBox>(window->page(), "reference").setCurrentIndex(1);
    QVERIFY(summary().contains("1 faster"));
    child<QComboBox>(window->page(), "reference").setCurrentIndex(0);
    child<QPushButton>(window->page(), "again").click();
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY2(summary().contains("1 unclear case measured again in run 3"), qPrintable(summary()));
    QVERIFY(summary().contains("geomean 0."));

    child<gui::RunList>(window->page()).select({1});
    QVERIFY(!panel.has_report());
  }

  void pasted_text_is_previewed_run_and_saved_as_a_preset() {
    auto window = open();
    QGuiApplication::clipboard()->setText(
        "starting\nic8ih9oc8kh3n<b>mine*3\nMIOpenDriver pool -n 1\n");
    QString preview;
    trigger(*window, "paste", [&](QDialog& dialog) {
      preview = child<QTableView>(dialog, "layers").model()->index(0, 0).data().toString() + '|' +
                child<QPlainTextEdit>(dialog, "left_out").toPlainText();
      child<QPushButton>(dialog, "add").click();
    });
    QCOMPARE(preview, "<b>mine|Not timed: MIOpenDriver pool");
    QVERIFY(estimate(*window).startsWith("1 case,"));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(window->results().run()->cases.at(0).count, 3);

    trigger(*window, "save_preset", typing("Mine"));
    window = open();
    tick(*window, "Quick look");
    child<QTreeWidget>(*window, "presets")
        .findItems("Mine", Qt::MatchExactly)
        .at(0)
        ->setCheckState(0, Qt::Checked);
    QVERIFY(estimate(*window).startsWith("1 case,"));
  }

  void a_dropped_model_asks_for_its_dimensions_and_opens_on_its_shares() {
    const auto window = open();
    QMimeData files;
    files.setUrls({QUrl::fromLocalFile(to_qt(data_path("models/transformer.onnx").string()))});
    QDragEnterEvent enter({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent drop({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QTimer answerer;
    connect(&answerer, &QTimer::timeout, [&] {
      const QWidget* const dialog = QApplication::activeModalWidget();
      if (auto* const tokens = dialog ? dialog->findChild<QSpinBox*>("tokens") : nullptr) {
        tokens->setValue(6);
        child<QPushButton>(*dialog, "add").click();
      }
    });
    answerer.start(20);
    QApplication::sendEvent(window.get(), &enter);
    QApplication::sendEvent(window.get(), &drop);
    QTRY_VERIFY(estimate(*window).startsWith("6 cases"));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), "Share by layer");
    QVERIFY(child<QTextBrowser>(window->results()).toPlainText().contains("Softmax"));
  }

  void the_editor_explains_a_shape_and_its_sweep_is_drawn_as_a_line() {
    const auto window = open();
    QStringList said;
    trigger(*window, "new_shape", [&](QDialog& dialog) {
      for (const auto& [field, value] : {std::pair{"h", "2"}, {"h", "5"}, {"c", "8:32:8"}}) {
        child<QLineEdit>(dialog, field).setText(value);
        QTest::qWait(200);
        said << child<QLabel>(dialog, "outcome").text();
      }
      child<QPushButton>(dialog, "add").click();
    });
    QCOMPARE(said.at(0),
             "Impossible: the filter spans 3 in height, but the padded input has only 2.");
    QVERIFY2(said.at(1).startsWith("It has output 8×64×3×54, 0.0956 GFLOP"),
             qPrintable(said.at(1)));
    QVERIFY(said.at(2).contains("4 cases"));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(child<QCustomPlot>(child<gui::ChartView>(window->results())).graph(0)->dataCount(), 4);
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

  void charts_and_selections_follow_each_other() {
    const auto window =
        open({.shapes = {"ic8ih9oc8kh3n<i>a&b", "mb99999ic999ih999oc9kh1", "ic16ih9oc8kh3"},
              .choices = {.dtypes = {"f32", "s8"}, .impls = {"onednn"}}});
    QVERIFY(run_to_the_end(*window));
    auto& choice = child<QComboBox>(window->results(), "chart_choice");
    QCOMPARE(choice.currentText(), "INT8 speed-up");
    QCOMPARE(bars_drawn(*window), 2);
    for (const char* name : {"Throughput", "Time"}) {
      choice.setCurrentText(name);
      QVERIFY(plot_of(*window).chart().title.starts_with(name));
      QCOMPARE(bars_drawn(*window), 4);
    }

    gui::BarPlot& plot = plot_of(*window);
    auto& table = child<gui::TableView>(window->results(), "results");
    table.sortByColumn(0, Qt::DescendingOrder);
    QTest::mouseClick(&plot, Qt::LeftButton, {}, {300, plot.axisRect()->top() + *plot.depth_of(2)});
    QVERIFY(table.selected_row() == 2);
    const auto& details = child<QTextBrowser>(window->results());
    QVERIFY(details.toPlainText().contains("skipped: it needs"));
    table.select_row(0);
    for (const char* text :
         {"<i>a&b", "against the reference", "in 5 rounds", "opscope run --shape"}) {
      QVERIFY2(details.toPlainText().contains(text), text);
    }

    export_with(*window, "export_chart", *folder_ / "chart.svg");
    QVERIFY(QSvgRenderer(to_qt((*folder_ / "chart.svg").string())).isValid());
    QVERIFY(to_qt(slurp(*folder_ / "chart.svg")).contains("&lt;i&gt;a&amp;b"));
    export_with(*window, "export_chart", *folder_ / "chart.pdf");
    QVERIFY(slurp(*folder_ / "chart.pdf").starts_with("%PDF"));
  }

  void a_long_chart_scrolls_and_does_not_squeeze() {
    const auto window = open({.presets = {{"tf-fused-conv"}}, .batches = {1}}, 0.001);
    QVERIFY(run_to_the_end(*window));
    child<QComboBox>(window->results(), "chart_choice").setCurrentText("Time");
    const gui::BarPlot& plot = plot_of(*window);
    QCOMPARE(table_texts(*window).filter("|ok|").size(), 256);
    QVERIFY(*plot.depth_of(1) - *plot.depth_of(0) >= plot.fontMetrics().height());
    child<gui::TableView>(window->results(), "results").select_row(255);
    const int scrolled = child<gui::ChartView>(window->results()).verticalScrollBar()->value();
    const Bar* const bar =
        plot.bar_at({300, plot.axisRect()->top() + *plot.depth_of(255) - scrolled});
    QVERIFY(bar && bar->position == 255);
  }

  void each_suite_opens_on_its_own_chart() {
    const std::vector<std::array<const char*, 4>> suites{
        {"pytorch-qpool", "short", "Bandwidth", "shuffles:"},
        {"caffe2-rowwise", "^32x512", "Time relative to sub_scale_sum", "|3.92×|"},
        {"nervana-int16", "L4", "Speed-up over f32", "gemm:"}};
    for (const auto& [preset, filter, chart, cell] : suites) {
      const auto window = open({.presets = {{preset}}, .batches = {1}, .filter = filter}, 0.005);
      QVERIFY(run_to_the_end(*window));
      QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), chart);
      QVERIFY(bars_drawn(*window) > 0);
      QCOMPARE(table_texts(*window).filter("|ok|"), table_texts(*window));
      QVERIFY2(!table_texts(*window).filter(cell).empty(), cell);
    }
  }

  void the_chart_follows_a_dark_palette_and_its_export_does_not() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3", "mb99999ic999ih999oc9kh1"},
                              .choices = {.dtypes = {"f32", "s8"}}});
    QVERIFY(run_to_the_end(*window));
    child<gui::TableView>(window->results(), "results").select_row(1);
    const QPalette usual = QApplication::palette();
    const QColor dark(45, 45, 48);
    QApplication::setPalette(QPalette(dark, dark));
    QTRY_VERIFY(plot_of(*window).grab().toImage().pixelColor(2, 2).lightness() < 100);
    QVERIFY(window->page().panel().export_to(to_qt((*folder_ / "a.png").string())));
    QCOMPARE(QImage(to_qt((*folder_ / "a.png").string())).pixelColor(2, 2), Qt::white);
    QApplication::setPalette(usual);
  }

  void each_study_opens_on_its_own_chart() {
    const auto window = open({.shapes = {"mb1ic16ih8oc16kh3"}}, 0.001);
    for (const auto& [action, chart] : {std::pair{"explore", "Time against workspace"},
                                        {"best", "Ranking"},
                                        {"fills", "Time by fill"}}) {
      QSignalSpy ended(window.get(), &MainWindow::run_ended);
      click(*window, action);
      QVERIFY2(ended.wait(patience_ms), action);
      QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), chart);
      QVERIFY(table_texts(*window).filter("|ok|").size() > 1);
    }
    child<QComboBox>(window->results(), "chart_choice").setCurrentText("Roofline");
    QCOMPARE(child<gui::ChartView>(window->results()).chart().id, "roofline");
    export_with(*window, "export_report", *folder_ / "report.html");
    QVERIFY(to_qt(slurp(*folder_ / "report.html")).contains("Roofline"));
  }

  void a_chart_is_zoomed_rescaled_and_copied() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3", "ic8ih64oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto range = [&] { return plot_of(*window).xAxis->range(); };
    const QCPRange whole = range();
    trigger(*window, "zoom_in");
    QTRY_VERIFY(range().size() < whole.size());
    trigger(*window, "reset_zoom");
    QTRY_VERIFY(range() == whole);
    trigger(*window, "log_scale");
    QTRY_COMPARE(plot_of(*window).xAxis->scaleType(), QCPAxis::stLogarithmic);
    trigger(*window, "copy_chart");
    QVERIFY(!QGuiApplication::clipboard()->image().isNull());
    trigger(*window, "copy_rows");
    QCOMPARE(QGuiApplication::clipboard()->text().count('\n'), 3);
  }

  void a_failed_export_is_reported() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto& error = child<QLabel>(*window, "error");
    for (const std::string name : {"full.png", "full.svg", "full.pdf", "full.csv"}) {
      std::filesystem::create_symlink("/dev/full", *folder_ / name);
      QVERIFY(!window->page().panel().export_to(to_qt((*folder_ / name).string())));
      QVERIFY(error.isVisible());
      QVERIFY2(error.text().contains(to_qt(name + ": No space left")), qPrintable(error.text()));
    }
  }

  void an_unusable_history_is_reported() {
    folder_->write("history.db", std::string(500, 'x'));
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
    QVERIFY(child<QTreeWidget>(*window).topLevelItem(0)->isHidden());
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
    QCOMPARE(shell(*folder_, program + " --export a.csv --export a.png --screenshot b.png").status,
             0);
    QVERIFY(to_qt(slurp(*folder_ / "a.csv")).contains("\"ok\""));
    QCOMPARE(QImage(to_qt((*folder_ / "b.png").string())).size(), QSize(1280, 800));
    for (const char* mistake :
         {" --export no/a.png", " --export a.gif", " --preset nope", " --db ."}) {
      QVERIFY2(shell(*folder_, program + mistake).status == 2, mistake);
    }
  }
};

}  // namespace opscope::test

QTEST_MAIN(opscope::test::WindowTest)
#include "window_test.moc"
