// The real window on the real CPU engine, driven as a user would.

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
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
#include "gui/views/main_window.h"
#include "gui/views/results_view.h"
#include "gui/views/table_view.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using gui::MainWindow;
using gui::to_qt;

constexpr int patience_ms = 120'000;

template <class Widget>
Widget& child(const QObject& parent, const QString& name = {}) {
  auto* const found = parent.findChild<Widget*>(name);
  if (!found) {
    qFatal("there is no widget %s", qPrintable(name));
  }
  return *found;
}

void click(MainWindow& window, const char* action) {
  QTest::mouseClick(child<QToolBar>(window).widgetForAction(&child<QAction>(window, action)),
                    Qt::LeftButton);
}

bool run_to_the_end(MainWindow& window) {
  QSignalSpy ended(&window, &MainWindow::run_ended);
  click(window, "run");
  return ended.wait(patience_ms);
}

/// Clicks the check box of the first shown item called `text`.
void tick(MainWindow& window, const QString& text) {
  auto& tree = child<QTreeWidget>(window, "presets");
  for (const QTreeWidgetItem* item : tree.findItems(text, Qt::MatchRecursive)) {
    if (const QRect place = tree.visualItemRect(item); !place.isEmpty()) {
      QTest::mouseClick(tree.viewport(), Qt::LeftButton, {},
                        {place.left() + 10, place.center().y()});
      return;
    }
  }
  qFatal("nothing to tick");
}

QString estimate(const MainWindow& window) {
  return child<QLabel>(window, "estimate").text();
}

gui::BarPlot& plot_of(MainWindow& window) {
  return *static_cast<gui::BarPlot*>(&child<QCustomPlot>(child<gui::ChartView>(window.results())));
}

/// As QCustomPlot has them, not as the chart's data does.
int bars_drawn(MainWindow& window) {
  const gui::BarPlot& plot = plot_of(window);
  int count = 0;
  for (int i = 0; i < plot.plottableCount(); ++i) {
    count += const_cast<gui::BarPlot&>(plot).plottable(i)->interface1D()->dataCount();
  }
  return count;
}

QStringList table_texts(MainWindow& window) {
  const QAbstractItemModel& model = *child<QTableView>(window.results(), "results").model();
  QStringList rows;
  for (int row = 0; row < model.rowCount(); ++row) {
    rows << "";
    for (int column = 0; column < model.columnCount(); ++column) {
      rows.back() += model.index(row, column).data().toString() + '|';
    }
  }
  return rows;
}

/// Clicks an export button and answers its dialogs.
void export_with(MainWindow& window, const char* button, const std::filesystem::path& file,
                 QSize size = {}) {
  QTimer answerer;
  QObject::connect(&answerer, &QTimer::timeout, [&] {
    auto* const dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
    if (qobject_cast<QFileDialog*>(dialog)) {
      child<QLineEdit>(*dialog, "fileNameEdit").setText(to_qt(file.string()));
    } else if (dialog) {
      child<QSpinBox>(*dialog, "width").setValue(size.width());
      child<QSpinBox>(*dialog, "height").setValue(size.height());
    }
    if (dialog) {
      dialog->accept();
    }
  });
  answerer.start(20);
  QTest::mouseClick(&child<QPushButton>(window.results(), button), Qt::LeftButton);
}

int pixels_of_colour(const QImage& image, QRgb colour) {
  int count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      count += image.pixel(x, y) == colour ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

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

  std::optional<TempFolder> folder_;

 private slots:
  void init() {
    folder_.emplace();
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                       to_qt(folder_->path().string()));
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
    QVERIFY(window->results().export_to(to_qt((*folder_ / "a.png").string())));
    QCOMPARE(QImage(to_qt((*folder_ / "a.png").string())).pixelColor(2, 2), Qt::white);
    QApplication::setPalette(usual);
  }

  void a_failed_export_is_reported() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto& error = child<QLabel>(*window, "error");
    for (const std::string name : {"full.png", "full.svg", "full.pdf", "full.csv"}) {
      std::filesystem::create_symlink("/dev/full", *folder_ / name);
      QVERIFY(!window->results().export_to(to_qt((*folder_ / name).string())));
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
