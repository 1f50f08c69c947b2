#include <QClipboard>
#include <QComboBox>
#include <QScrollBar>
#include <QSvgRenderer>
#include <QTextBrowser>

#include "tests/gui/window_fixture.h"

namespace opscope::test {

/// Charts and their ties to the table.
class ChartsTest : public WindowFixture {
  Q_OBJECT

 private slots:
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

    export_with(*window, "export_chart", folder() / "chart.svg");
    QVERIFY(QSvgRenderer(to_qt((folder() / "chart.svg").string())).isValid());
    QVERIFY(to_qt(slurp(folder() / "chart.svg")).contains("&lt;i&gt;a&amp;b"));
    export_with(*window, "export_chart", folder() / "chart.pdf");
    QVERIFY(slurp(folder() / "chart.pdf").starts_with("%PDF"));
  }

  void a_long_chart_scrolls_and_does_not_squeeze() {
    const auto window = open({.presets = {{"tf-fused-conv"}}, .batches = {1}}, 0.001);
    QVERIFY(run_to_the_end(*window));
    child<QComboBox>(window->results(), "chart_choice").setCurrentText("Time");
    const gui::BarPlot& plot = plot_of(*window);
    QCOMPARE(table_texts(*window).filter("|ok").size(), 256);
    QVERIFY(*plot.depth_of(1) - *plot.depth_of(0) >= plot.fontMetrics().height());
    child<gui::TableView>(window->results(), "results").select_row(255);
    const int scrolled = child<gui::ChartView>(window->results()).verticalScrollBar()->value();
    const Bar* const bar =
        plot.bar_at({300, plot.axisRect()->top() + *plot.depth_of(255) - scrolled});
    QVERIFY(bar && bar->position == 255);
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
    QVERIFY(window->page().panel().export_to(to_qt((folder() / "a.png").string())));
    QCOMPARE(QImage(to_qt((folder() / "a.png").string())).pixelColor(2, 2), Qt::white);
    QApplication::setPalette(usual);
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
};

}  // namespace opscope::test

QTEST_MAIN(opscope::test::ChartsTest)
#include "charts_test.moc"
