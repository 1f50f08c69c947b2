// This program and its worker are linked with a toy operator, a toy implementation and a toy
// report. Nothing else knows of them.

#include "engine/analysis/network.h"
#include "engine/app/recorder.h"
#include "engine/app/shape_form.h"
#include "engine/base/json.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/import/shape_file.h"
#include "engine/ops/table.h"
#include "engine/render/drawing/layout.h"
#include "engine/render/svg.h"
#include "engine/render/terminal.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/contents.h"
#include "engine/report/html.h"
#include "engine/report/listings/listings.h"
#include "engine/report/records.h"
#include "engine/report/results/details.h"
#include "engine/report/run_report.h"
#include "engine/report/trend/trend_report.h"
#include "engine/supervisor/machines.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

class ToyTest : public WindowFixture {
  Q_OBJECT

  /// A network of the toy and a matmul.
  Selection network() const {
    const auto table = folder().write(
        "net.csv",
        "name,op,n,m,k,count,weights\nfirst,scale,500,,,3,f16\nsecond,matmul,8,8,8,1,\n");
    return {.presets = {{"net", {}, std::make_shared<const Preset>(read_shape_file(table, {}))}}};
  }

  static void expect_in(const std::string& text, const char* words) {
    QVERIFY2(text.find(words) != std::string::npos, (words + (" is not in: " + text)).c_str());
  }

  Verdict verdict_of(const std::string& file, const std::string& source) const {
    RunSettings settings{.max_time_s = 0.02};
    settings.device.threads = 1;
    settings.device.plug_ins = {{read_plug_in(folder().write(file, source))},
                                qgetenv("OPSCOPE_TEST_PYTHON").toStdString()};
    const DeviceInfo cpu = find_device("", "cpu", settings.device);
    const std::vector<Case> cases =
        select_cases({.shapes = {"scale:n=500,weights=f16,impl=mine"}}, cpu);
    return record_run({cpu, cases, settings, "", history_path()}, {})
        .run.results.at(0)
        .value()
        .verdict;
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
    QCOMPARE(run.cases.at(0).key(), "scale:n=500,weights=f16,dtype=f32,layout=native,impl=toy");
    QCOMPARE(run.results.at(0)->verdict.status, Status::ok);
    QCOMPARE(run.results[0]->verdict.check.elements, 2 * 500);
    QCOMPARE(run.cases[0].problem.bytes(), (4 + 2 + 4 + 1) * 500);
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
    expect_in(encode_run(run, Encoding::json), R"("op": "scale")");
    expect_in(encode_run(run, Encoding::csv), "impl=toy");
    expect_in(encode_gbench(runs), "scale:n=500");
    expect_in(repeat_command(run, std::array{0UL}), "scale:n=500");
    expect_in(to_text(trend_table(history.trend(run.cases[0].key()))), " ok ");
    const ComparisonReport compared({runs, default_threshold});
    expect_in(compared.text(), "first");
    expect_in(comparison_html(compared), "first");
    for (const Contents::NamedChart& offer : contents_of(run).charts) {
      const Chart chart = offer.make();
      expect_in(to_svg(lay_out(chart, {}), ""), chart.id == "network" ? "net" : "first");
    }
  }

  void a_compiled_kernel_is_held_to_both_outputs() {
    const auto with_signs = [&](const std::string& statement) {
      return verdict_of("mine.c", R"(#include <opscope/kernel.h>
        OPSCOPE_KERNEL(scale) {
          static int launches = 0;
          const float* x = call->inputs[0].data;
          const _Float16* w = call->inputs[1].data;
          float* y = call->outputs[0].data;
          signed char* signs = call->outputs[call->output_count - 1].data;
          ++launches;
          for (int i = 0; i < 500; ++i) {
            const int sign = __builtin_signbit(x[i]) ? -1 : 1;
            y[i] = x[i] * (float)w[i];)" +
                                      statement + "} return OPSCOPE_OK; }");
    };
    QCOMPARE(with_signs("signs[i] = sign;").reason, "");
    expect_in(with_signs("signs[i] = i == 77 ? 0 : sign;").reason, "signs[77] is 0");
    expect_in(with_signs("if (i != 5) signs[i] = sign;").reason, "signs[5] was never written");
    expect_in(with_signs("if (launches < 8) signs[i] = sign;").reason, "timed launch");
  }

  void a_python_kernel_returns_a_tuple_or_fills_one() {
    if (qEnvironmentVariableIsEmpty("OPSCOPE_TEST_PYTHON") &&
        shell(folder(), "python3 -c 'import numpy'").status != 0) {
      QSKIP("python3 has no NumPy");
    }
    const auto with = [&](const std::string& function) {
      return verdict_of("mine.py",
                        "import numpy as np\narrays = 'numpy'\n"
                        "def signs(x): return np.where(np.signbit(x), -1, 1).astype('int8')\n" +
                            function)
          .reason;
    };
    QCOMPARE(with("def scale(x, w): return x * w, signs(x)"), "");
    QCOMPARE(with("def scale(x, w, *, out): out[0][:] = x * w; out[1][:] = signs(x)"), "");
    expect_in(with("def scale(x, w): return x * w, signs(w)"), "signs[");
    expect_in(with("def scale(x, w): return x * w"), "a tuple of its 2 outputs");
  }

  void the_toy_report_is_in_every_output() {
    const auto window = open(network());
    QVERIFY(run_to_the_end(*window));
    const char* const sentence = "One pass makes 4 launches.";
    QVERIFY(answer(*window).contains(sentence));
    choose(*window, "chart_choice", "Launches");
    QCOMPARE(chart_of(*window).chart().id, "launches");
    QCOMPARE(bars_drawn(*window), 2);

    const Run run = stored_run();
    expect_in(run_report(run), sentence);
    expect_in(run_report(run), "Launches by layer\n\nLayer   Launches\nfirst          3\n");
    expect_in(encode_run(run, Encoding::json), R"("launches": 4)");
    expect_in(run_html(run), sentence);
    expect_in(run_html(run), "Launches in one pass");
  }

  void a_program_that_lacks_the_op_shows_exports_and_compares_it() {
    const auto window = open(network());
    QVERIFY(run_to_the_end(*window) && run_to_the_end(*window));
    const auto said = [&](const std::string& command) {
      return shell(folder(), "opscope --db history.db " + command).out;
    };
    History history(history_path(), History::Access::read);
    const ComparisonReport compared({{history.load(1), history.load(2)}, default_threshold});
    const Run& run = compared.compared().runs[0];
    QCOMPARE(said("compare 1 2"), compared.text());
    QCOMPARE(said("history export 1 --format csv"), encode_run(run, Encoding::csv));
    const auto ours = nlohmann::json::parse(encode_run(run, Encoding::json));
    const auto theirs = nlohmann::json::parse(said("history show 1 --format json"));
    QCOMPARE(theirs.at("networks").dump(), ours.at("networks").dump());
    expect_in(said("history show 1 --format html"), "first");
    expect_in(said("history repeat 1 2>&1"), "cannot measure 'scale:n=500");
    expect_in(said("history trend " + run.cases[0].key()), " ok ");
  }

  static void the_shape_editor_has_its_fields() {
    QCOMPARE(shape_form(find_operator("scale"), false).at(0).label, "Length (n)");
  }
};

}  // namespace opscope::test

QTEST_MAIN(opscope::test::ToyTest)
#include "toy_test.moc"
