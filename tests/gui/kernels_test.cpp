#include <QCheckBox>
#include <QMenu>
#include <QMimeData>
#include <QPlainTextEdit>

#include "engine/history/history.h"
#include "gui/benchmark/benchmark_page.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

/// Kernels of the user's own.
class KernelsTest : public WindowFixture {
  Q_OBJECT

  /// The example for a matmul, with `last` at the end of its loop over rows.
  std::filesystem::path write_kernel(const std::string& last = "",
                                     const std::string& name = "mine.c") const {
    std::string source =
        shell(folder(), "opscope kernel new matmul new.c; cat new.c; rm new.c").out;
    source.insert(source.find("\n}\n\nOPSCOPE_KERNEL"), "\n  " + last);
    return folder().write(name, source);
  }

  static void drop(MainWindow& window, const std::filesystem::path& file) {
    QMimeData dropped;
    dropped.setUrls({QUrl::fromLocalFile(to_qt(file.string()))});
    child<gui::BenchmarkPage>(window).take(dropped);
  }

  static QString offered(MainWindow& window) {
    QString names;
    for (const QAction* action : child<QPushButton>(window, "impls").menu()->actions()) {
      names += action->data().toString() + ' ';
    }
    return names;
  }

  std::unique_ptr<MainWindow> open_with(const std::filesystem::path& kernel) const {
    auto window = open({.shapes = {"m=36,n=20,k=9"}});
    drop(*window, kernel);
    [&] { QTRY_VERIFY_WITH_TIMEOUT(offered(*window).contains("mine"), patience_ms); }();
    return window;
  }

  std::size_t stored_runs() const {
    return History(history_path(), History::Access::read).list().size();
  }

 private slots:
  void a_new_kernel_brings_shapes_and_is_charted_against_the_library() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    trigger(*window, "new_kernel", [&](QDialog& dialog) {
      if (qobject_cast<QFileDialog*>(&dialog)) {
        child<QLineEdit>(dialog, "fileNameEdit").setText(to_qt((folder() / "mine.c").string()));
      }
      dialog.accept();
    });
    QTRY_VERIFY_WITH_TIMEOUT(estimate(*window).startsWith("6 cases"), patience_ms);
    QVERIFY(offered(*window).contains("mine torch"));
    QVERIFY(run_to_the_end(*window));
    const gui::ChartView& view = chart_of(*window);
    QCOMPARE(view.chart().name, "Speed-up over onednn");
    QVERIFY(child<QComboBox>(window->results(), "chart_choice").findText("Speed-up over mine") > 0);

    child<QComboBox>(*window, "baseline_impl").setCurrentText("mine");
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(view.chart().name, "Speed-up over mine");

    child<QToolButton>(*window, "remove_kernel").click();
    QTRY_VERIFY_WITH_TIMEOUT(estimate(*window).endsWith("tick a preset"), patience_ms);
    QVERIFY(!offered(*window).contains("mine"));
  }

  void watch_reruns_each_save_and_compare_shows_the_edit() {
    const auto window = open_with(write_kernel());
    child<QCheckBox>(*window, "watch").click();
    QTimer other_files;
    connect(&other_files, &QTimer::timeout,
            [&] { std::filesystem::remove(folder().write("other.txt", "")); });
    other_files.start(50);
    write_kernel("// The first edit.");
    QTRY_VERIFY_WITH_TIMEOUT(stored_runs() == 1 && !window->running(), patience_ms);

    write_kernel("oops");
    const auto& error = child<QLabel>(*window, "error");
    const QRegularExpression compile_error(R"(mine.c:\d+:\d+: error)");
    QTRY_VERIFY_WITH_TIMEOUT(error.isVisible() && error.text().contains(compile_error),
                             patience_ms);

    write_kernel("// The <b>second</b> edit.");
    QTRY_VERIFY_WITH_TIMEOUT(stored_runs() == 2 && !window->running(), patience_ms);
    QVERIFY(!error.isVisible() || !error.text().contains(compile_error));
    window->show_comparison({1, 2});
    window->finish_work();
    const auto& diff = child<QPlainTextEdit>(window->page(), "diff");
    QVERIFY(diff.isVisible());
    QVERIFY(diff.toPlainText().contains("-  // The first edit.\n+  // The <b>second</b> edit.\n"));
  }

  void a_setting_that_mends_a_kernel_takes_its_error_away() {
    const auto window = open({.shapes = {"m=36,n=20,k=9"}});
    drop(*window, write_kernel("c[0] += NOTHING;"));
    const auto& error = child<QLabel>(*window, "error");
    QTRY_VERIFY_WITH_TIMEOUT(error.isVisible(), patience_ms);
    auto& flags = child<QLineEdit>(*window, "kernel_flags");
    flags.setText("-DNOTHING=0");
    emit flags.editingFinished();
    QTRY_VERIFY_WITH_TIMEOUT(offered(*window).contains("mine"), patience_ms);
    QVERIFY(!error.isVisible());
  }

  void a_wrong_edge_is_pictured_and_verify_shrinks_it() {
    const auto window = open_with(write_kernel("if (i >= 32) c[i * s.n] = 9;"));
    QVERIFY(run_to_the_end(*window));
    window->results().panel().table().select_row(1);
    auto& details = child<QTextBrowser>(window->results(), "details");
    QVERIFY(details.toPlainText().contains("all within c[0, 32–35, 0]"));
    QVERIFY(pixels_of_colour(details.grab().toImage(), QColor(alarm_colour).rgb()) > 20);

    QString outcome;
    QTimer reader;
    connect(&reader, &QTimer::timeout, [&] {
      if (QWidget* const dialog = QApplication::activeModalWidget()) {
        outcome = child<QLabel>(*dialog, "outcome").text();
        if (!outcome.startsWith("Trying")) {
          dialog->close();
        }
      }
    });
    reader.start(50);
    child<QPushButton>(*window, "verify").click();
    QVERIFY2(outcome.contains("n=1,k=1"), qPrintable(outcome));
  }

  void two_dropped_files_set_a_tuned_kernel_against_its_reference() {
    const char* const python = std::getenv("OPSCOPE_TEST_PYTHON");
    if (python == nullptr && shell(folder(), "python3 -c 'import numpy'").status != 0) {
      QSKIP("python3 has no numpy, and OPSCOPE_TEST_PYTHON names no other");
    }
    const auto definition = [&](const std::string& cols) {
      return folder().write("halves.py",
                            "arrays = 'numpy'\nsizes = {'cols': " + cols +
                                "}\ninputs = {'x': '4 cols'}\ndef reference(x): return x / 2\n");
    };
    const auto window = open({.presets = {{"quick"}}});
    child<QLineEdit>(*window, "python").setText(python != nullptr ? python : "");
    drop(*window, definition("64"));
    drop(*window, folder().write("mine.py",
                                 "arrays = 'numpy'\ndef halves(x, A=1, B=2): return x * A / B\n"));
    QTRY_VERIFY_WITH_TIMEOUT(estimate(*window).startsWith("9 cases"), patience_ms);
    QVERIFY(run_to_the_end(*window));
    const gui::ChartView& view = chart_of(*window);
    QCOMPARE(view.chart().name, "Speed-up over reference");

    trigger(*window, "new_shape", [&](QDialog& dialog) {
      child<QLineEdit>(dialog, "cols").setText("48");
      child<QPushButton>(dialog, "add").click();
      QTRY_VERIFY_WITH_TIMEOUT(!dialog.isVisible(), patience_ms);
    });
    auto& tune = child<QLineEdit>(*window, "tune");
    tune.setText("A=1,2 B=2,4");
    emit tune.editingFinished();
    QTRY_VERIFY_WITH_TIMEOUT(estimate(*window).startsWith("3 cases"), patience_ms);
    QVERIFY(run_to_the_end(*window));
    auto& charts = child<QComboBox>(window->results(), "chart_choice");
    const int heat_map = charts.findText("Heat map: halves 48 f32, mine");
    QVERIFY(heat_map >= 0);
    QCOMPARE(view.chart().name, charts.currentText().toStdString());
    charts.setCurrentIndex(heat_map);
    emit charts.activated(heat_map);
    window->finish_work();
    QCOMPARE(std::ranges::count(view.chart().tiles, "wrong", &Tile::text), 2);
    window->results().panel().export_to(to_qt((folder() / "best.json").string()));
    window->finish_work();
    QVERIFY(to_qt(slurp(folder() / "best.json")).contains("best_single"));

    child<QCheckBox>(*window, "watch").click();
    definition("65");
    QTRY_VERIFY_WITH_TIMEOUT(stored_runs() == 3 && !window->running(), patience_ms);
  }

  void two_kernels_take_turns() {
    const auto window = open({.shapes = {"m=36,n=20,k=9"}});
    trigger(*window, "ab", [&](QDialog& dialog) {
      for (const std::string side : {"side_a", "side_b"}) {
        child<QLineEdit>(child<QWidget>(dialog, to_qt(side)), "kernel_file")
            .setText(to_qt(write_kernel("// " + side, side + ".c").string()));
      }
      child<QDoubleSpinBox>(dialog, "max_time").setValue(0.05);
      dialog.accept();
    });
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    window->finish_work();
    QVERIFY(child<QPlainTextEdit>(window->page(), "diff").toPlainText().contains("+  // side_b"));
  }

  void repeat_of_an_imported_kernel_asks_first() {
    write_kernel();
    shell(folder(),
          "opscope run --kernel mine.c --shape m=4,n=4,k=4 --max-time 0.01 --db theirs.db");
    import_history(folder() / "theirs.db", history_path());
    const auto window = open();
    window->show_history();
    window->finish_work();
    trigger(*window, "repeat", clicking(QMessageBox::RejectRole));
    QVERIFY(!window->running());
    trigger(*window, "repeat", clicking(QMessageBox::DestructiveRole));
    QTRY_VERIFY_WITH_TIMEOUT(stored_runs() == 2 && !window->running(), patience_ms);
  }
};

TEST(Window, kernels) {
  EXPECT_EQ(failures_of<KernelsTest>(), 0);
}

}  // namespace opscope::test

#include "kernels_test.moc"
