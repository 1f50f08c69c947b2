// This program and its worker are linked with a toy operator and a toy implementation. Nothing else
// knows of them.

#include "engine/analysis/network.h"
#include "engine/import/shape_file.h"
#include "engine/ops/table.h"
#include "engine/report/charts/offers.h"
#include "engine/report/comparison_report.h"
#include "engine/report/details.h"
#include "engine/report/drawing/layout.h"
#include "engine/report/drawing/svg.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/run_text.h"
#include "engine/report/shape_form.h"
#include "engine/report/tables.h"
#include "engine/report/trend_report.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

class ToyTest : public WindowFixture {
  Q_OBJECT

  /// A network of the toy and a matmul.
  Selection network() const {
    const auto table = folder().write(
        "net.csv", "name,op,n,m,k,count\nfirst,square,500,,,3\nsecond,matmul,8,8,8,1\n");
    return {.presets = {{"net", {}, std::make_shared<const Preset>(read_shape_file(table, {}))}}};
  }

  static void expect_in(const std::string& text, const char* words) {
    QVERIFY2(text.find(words) != std::string::npos, (words + (" is not in: " + text)).c_str());
  }

 private slots:
  static void initTestCase() {  // NOLINT(readability-identifier-naming): Qt's name
    qputenv("OPSCOPE_WORKER", OPSCOPE_TOY_WORKER);
  }

  void the_window_runs_it_and_the_history_keeps_it() {
    const auto window = open(network());
    QVERIFY(run_to_the_end(*window));
    QVERIFY(table_texts(*window).join(' ').contains("500 cells"));
    QVERIFY(bars_drawn(*window) > 0);

    const Run run = stored_run();
    QCOMPARE(run.cases.at(0).key(), "square:n=500,dtype=f32,layout=native,impl=toy");
    QCOMPARE(run.results.at(0)->verdict.status, Status::ok);
    QCOMPARE(run.info.versions.at("toy"), "7.1");
    const NetworkSum sum = sum_networks(run).at(0);
    QVERIFY(sum.totals[0]->complete);
    QCOMPARE(sum.totals[0]->timing.median_us,
             3 * run.results[0]->timing->median_us + run.results[1]->timing->median_us);
  }

  void every_report_shows_it() {
    const auto window = open(network());
    QVERIFY(run_to_the_end(*window) && run_to_the_end(*window));
    History history(history_path(), History::Access::read);
    const std::vector<Run> runs{history.load(1), history.load(2)};
    const Run& run = runs[0];
    expect_in(run_report(run), "500 cells");
    expect_in(run_html(run), "500 cells");
    expect_in(encode_run(run, Encoding::json), R"("op": "square")");
    expect_in(encode_run(run, Encoding::csv), "impl=toy");
    expect_in(encode_gbench(runs), "square:n=500");
    expect_in(repeat_command(run, 0), "square:n=500");
    expect_in(to_text(trend_table(history.trend(run.cases[0].key()))), " ok ");
    const ComparisonReport compared({runs, default_threshold});
    expect_in(compared.text(), "first");
    expect_in(comparison_html(compared), "first");
    for (const ChartOffer& offer : offer_charts(run)) {
      const Chart chart = offer.make(run);
      expect_in(to_svg(lay_out(chart, {}), ""),
                chart.title.starts_with("Sum of layers") ? "net" : "first");
    }
  }

  static void the_shape_editor_has_its_fields() {
    QCOMPARE(shape_form(find_operator("square"), false).at(0).label, "Length (n)");
  }
};

}  // namespace opscope::test

QTEST_MAIN(opscope::test::ToyTest)
#include "toy_test.moc"
