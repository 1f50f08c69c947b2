#include <QClipboard>
#include <QHeaderView>
#include <QScrollBar>
#include <QSvgRenderer>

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
      QVERIFY(chart_of(*window).chart().title.starts_with(name));
      QCOMPARE(bars_drawn(*window), 4);
    }

    auto& table = child<gui::TableView>(window->results(), "results");
    choose(*window, "sort_by", "Time");
    QVERIFY(click_on_chart(*window, [](const Target& target) { return target.position == 2; }));
    QVERIFY(table.selected_row() == 2);
    const auto& details = child<QTextBrowser>(window->results(), "details");
    QVERIFY(details.toPlainText().contains("skipped: it needs"));
    table.select_row(0);
    child<QToolButton>(window->results(), "all_details").click();
    for (const char* text :
         {"<i>a&b", "against the reference", "in 5 rounds", "opscope run --shape"}) {
      QVERIFY2(details.toPlainText().contains(text), text);
    }

    export_with(*window, "export_chart", folder() / "chart.svg");
    QVERIFY(QSvgRenderer(to_qt((folder() / "chart.svg").string())).isValid());
    QVERIFY(to_qt(slurp(folder() / "chart.svg")).contains("&#60;i&#62;a&#38;b"));
    export_with(*window, "export_chart", folder() / "chart.pdf");
    QVERIFY(slurp(folder() / "chart.pdf").starts_with("%PDF"));
  }

  void a_long_suite_opens_on_groups_whose_layers_are_a_click_away() {
    const auto window = open({.presets = {{"tf-fused-conv"}}, .batches = {1}}, 0.001);
    QVERIFY(run_to_the_end(*window));
    QVERIFY(export_to(*window, folder() / "slide.png"));
    QCOMPARE(QImage(to_qt((folder() / "slide.png").string())).size(), QSize(1920, 1080));
    QVERIFY(!std::filesystem::exists(folder() / "slide-page2.png"));
    const qsizetype groups = table_texts(*window).size();

    QVERIFY(click_on_chart(*window,
                           [](const Target& target) { return target.group == "3x3 convolution"; }));
    QCOMPARE(table_texts(*window).filter(" 3x3"), table_texts(*window));
    QVERIFY(chart_of(*window).chart().groups.at(0).label.find("3x3") != std::string::npos);
    child<QPushButton>(window->page(), "all_groups").click();
    QCOMPARE(table_texts(*window).size(), groups);

    choose(*window, "group_by", "Nothing");
    choose(*window, "chart_choice", "Time");
    QCOMPARE(table_texts(*window).filter("|ok").size(), 256);
    child<gui::TableView>(window->results(), "results").select_row(255);
    QVERIFY(chart_of(*window).bars().verticalScrollBar()->value() > 0);
    QVERIFY(click_on_chart(*window, [](const Target& target) { return target.position == 255; }));
    QVERIFY(export_to(*window, folder() / "all.svg"));
    QVERIFY(std::filesystem::exists(folder() / "all-page9.svg"));
  }

  void the_filter_the_order_and_the_top_hold_for_both_and_the_legend_hides() {
    const auto window =
        open({.shapes = {"ic8ih9oc8kh1nsmall", "ic64ih40oc64kh3nlarge", "ic8ih9oc9kh1nother"},
              .choices = {.dtypes = {"f32", "s8"}, .impls = {"onednn"}}});
    QVERIFY(run_to_the_end(*window));
    choose(*window, "chart_choice", "Time");
    QVERIFY(click_on_chart(*window, [](const Target& target) { return target.series == "s8"; }));
    QCOMPARE(bars_drawn(*window), 3);
    QVERIFY(click_on_chart(*window, [](const Target& target) { return target.series == "s8"; }));
    QCOMPARE(bars_drawn(*window), 6);

    child<QSpinBox>(window->page(), "top").setValue(1);
    QCOMPARE(table_texts(*window).filter("|large|").size(), 2);
    QCOMPARE(bars_drawn(*window), 2);
    child<QSpinBox>(window->page(), "top").setValue(0);
    QTest::keyClicks(&child<QLineEdit>(window->page(), "row_filter"), "S8");
    QTRY_COMPARE(table_texts(*window).size(), 3);
    QCOMPARE(bars_drawn(*window), 3);

    QHeaderView& titles = *child<QTableView>(window->results(), "results").horizontalHeader();
    QTest::mouseClick(titles.viewport(), Qt::LeftButton, {},
                      {titles.sectionViewportPosition(1) + 15, 5});
    QVERIFY(table_texts(*window).at(1).contains("|other|"));
    QCOMPARE(chart_of(*window).chart().groups.at(1).label, "other");
    QCOMPARE(child<QComboBox>(window->page(), "sort_by").currentText(), "Layer");

    QTest::keyClicks(&child<QLineEdit>(window->page(), "row_filter"), " nothing");
    QTRY_COMPARE(table_texts(*window).size(), 0);
    QVERIFY(!export_to(*window, folder() / "empty.png"));
    QVERIFY(child<QLabel>(*window, "error").text().contains("the chart is empty"));
  }

  void the_chart_follows_a_dark_palette_and_its_export_does_not() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3", "mb99999ic999ih999oc9kh1"},
                              .choices = {.dtypes = {"f32", "s8"}}});
    QVERIFY(run_to_the_end(*window));
    child<gui::TableView>(window->results(), "results").select_row(1);
    const QPalette usual = QApplication::palette();
    const QColor dark(45, 45, 48);
    QApplication::setPalette(QPalette(dark, dark));
    QTRY_VERIFY(chart_of(*window).grab().toImage().pixelColor(3, 3).lightness() < 100);
    QVERIFY(export_to(*window, folder() / "a.png"));
    QCOMPARE(QImage(to_qt((folder() / "a.png").string())).pixelColor(2, 2), Qt::white);
    QApplication::setPalette(usual);
  }

  void a_chart_is_zoomed_rescaled_and_copied() {
    const auto window = open({.shapes = {"ic8ih9oc8kh3", "ic8ih64oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    const auto first_bar = [&] {
      const Figure& bar = chart_of(*window).bars().scene().data.at(0);
      return std::holds_alternative<Patch>(bar) ? std::get<Patch>(bar).box.right
                                                : std::get<Path>(bar).strokes.at(0).at(1).x;
    };
    const bool was_log = chart_of(*window).bars().scene().has_log_values;
    trigger(*window, "log_scale");
    QCOMPARE(chart_of(*window).bars().scene().has_log_values, !was_log);
    const double whole = first_bar();
    trigger(*window, "zoom_in");
    QVERIFY(first_bar() > whole);
    trigger(*window, "reset_zoom");
    QCOMPARE(first_bar(), whole);
    trigger(*window, "copy_chart");
    QVERIFY(!QGuiApplication::clipboard()->image().isNull());
    trigger(*window, "copy_rows");
    QCOMPARE(QGuiApplication::clipboard()->text().count('\n'), 3);
  }
};

TEST(Window, charts) {
  EXPECT_EQ(failures_of<ChartsTest>(), 0);
}

}  // namespace opscope::test

#include "charts_test.moc"
