#include <QApplication>
#include <QColor>
#include <QComboBox>
#include <QImage>
#include <QLabel>
#include <QLineEdit>
#include <QPalette>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QStyle>
#include <QTextBrowser>
#include <QToolButton>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/import/kernels/kernel_files.h"
#include "engine/report/comparison/comparison_report.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/report/results_view.h"
#include "gui/shell/desktop.h"
#include "gui/widgets/figure_row.h"
#include "gui/widgets/table_view.h"
#include "tests/gui/window_fixture.h"
#include "tests/support/made_up_networks.h"

namespace opscope::test {
namespace {

/// How far the darkest or lightest pixel lies from the background, out of 255.
int contrast_in(const QImage& image) {
  const int background = qGray(image.pixel(image.width() - 1, image.height() / 2));
  int most = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      most = std::max(most, std::abs(qGray(image.pixel(x, y)) - background));
    }
  }
  return most;
}

/// A desktop's theme, whose disabled text can hardly be seen, as the window's style mends it.
QPalette polished_theme(bool is_dark) {
  const QColor background = is_dark ? QColor(45, 45, 48) : QColor(239, 239, 239);
  QPalette palette(background, background);
  for (const QPalette::ColorRole role :
       {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
    palette.setColor(QPalette::Disabled, role, background.darker(125));
  }
  QApplication::style()->polish(palette);
  return palette;
}

constexpr const char* long_combination = "BLOCK_ROWS=32,BLOCK_COLS=64,UNROLL=4";

}  // namespace

/// What can be read in a window of 1280×800, in a light and in a dark theme.
class LegibilityTest : public WindowFixture {
  Q_OBJECT

  void store(const Run& run) const { History(history_path(), History::Access::write).import(run); }

  static void settle(MainWindow& window) {
    window.finish_work();
    QApplication::processEvents();
    QApplication::processEvents();
  }

 private slots:
  static void initTestCase() {  // NOLINT(readability-identifier-naming): Qt's name
    gui::fit_to_desktop(*qApp);
  }

  static void a_row_that_cannot_be_chosen_can_be_read() {
    for (const bool is_dark : {false, true}) {
      QComboBox box;
      box.setPalette(polished_theme(is_dark));
      box.addItems({"cpu", "No GPU: no driver"});
      box.setItemData(1, 0, Qt::UserRole - 1);  // Its flags.
      box.resize(300, 30);
      box.showPopup();
      const QRect row = box.view()->visualRect(box.model()->index(1, 0));
      const int contrast =
          contrast_in(box.view()->viewport()->grab(row.adjusted(2, 2, -2, -2)).toImage());
      QVERIFY2(contrast > 90, qPrintable(QString::number(contrast)));
    }
  }

  static void a_hint_fades_with_its_field() {
    for (const bool is_dark : {false, true}) {
      QLineEdit field;
      field.setPalette(polished_theme(is_dark));
      field.setPlaceholderText("Optional");
      field.resize(200, 24);
      const auto contrast = [&] {
        return contrast_in(field.grab(field.rect().adjusted(3, 3, -3, -3)).toImage());
      };
      const int usual = contrast();
      field.setEnabled(false);
      const int faded = contrast();
      QVERIFY(faded < 0.8 * usual);
      field.setText("Optional");
      QVERIFY(faded < 0.8 * contrast());
    }
  }

  void the_example_for_tune_can_be_typed_and_is_as_in_the_docs() {
    const auto window = open();
    auto& tune = child<QLineEdit>(*window, "tune");
    const QString example = "ROWS=1:8:x2 COLS=16,32";
    QVERIFY2(tune.toolTip().contains(example) && !tune.toolTip().contains(';'),
             qPrintable(tune.toolTip()));
    tune.setText(example);
    const Tuning tuning = child<gui::WorkerFields>(*window).options_for("").plug_ins.tuning;
    QCOMPARE(tuning.size(), 2);
    QCOMPARE(tuning[0].values, (std::vector<std::int64_t>{1, 2, 4, 8}));
    QCOMPARE(tuning[1].values, (std::vector<std::int64_t>{16, 32}));
  }

  void the_best_combination_is_in_view_in_the_table() {
    Run run = three_layer_run();
    parse_tuning("BLOCK_ROWS=16,32", run.info.settings.device.plug_ins.tuning);
    run.results[0]->algorithm = long_combination;
    const QString longer = "BLOCK_M=128,BLOCK_N=128,BLOCK_K=32,num_warps=4,num_stages=3";
    run.results[1]->algorithm = longer.toStdString();
    store(run);
    const auto window = open();
    window->show_history();
    settle(*window);
    const gui::TableView& table = window->page().panel().table();
    const QModelIndexList found = [&] {
      QModelIndexList cells;
      for (int column = 0; column < table.model()->columnCount(); ++column) {
        cells << table.model()->match(table.model()->index(0, column), Qt::DisplayRole,
                                      long_combination);
      }
      return cells;
    }();
    QCOMPARE(found.size(), 1);
    const QRect cell = table.visualRect(found[0]);
    QVERIFY(table.viewport()->rect().contains(cell));
    QVERIFY(cell.width() > table.fontMetrics().horizontalAdvance(longer) + 10);
  }

  void
  a_result_that_waits_for_the_next_refresh_changes_no_chart_and_the_same_cases_keep_the_view() {
    gui::ResultsView results({}, history_path());
    const auto show = [&](Run run) {
      results.begin_run(std::make_shared<Run>(std::move(run)));
      results.panel().finish();
    };
    show(three_layer_run());
    auto& choice = child<QComboBox>(results, "chart_choice");
    results.set_result(0, {.verdict = {Status::wrong, "planted"}});
    choice.setCurrentText("Sum of layers");
    results.panel().table().select_row(1);
    results.panel().finish();
    QVERIFY(results.run()->timed(0) != nullptr);

    Run again = three_layer_run();
    again.results.assign(again.results.size(), {});
    show(again);
    show(three_layer_run());
    QCOMPARE(choice.currentText(), "Sum of layers");
    QVERIFY(results.panel().selected_case() == 1);
    show(made_up_run({.shapes = {"m=8,n=8,k=8", "m=9,n=8,k=8"}}, [](const Case&) { return 1; }));
    QVERIFY(!results.panel().selected_case());
  }

  static void a_comparisons_selection_stays_on_its_case_when_the_order_changes() {
    gui::ReportPanel panel("table", new QWidget, 100);
    const auto show = [&](std::int64_t slowed) {
      const auto run = [](std::int64_t own) {
        return made_up_run({.shapes = {"m=8,n=8,k=8", "m=9,n=8,k=8"}}, [=](const Case& one) {
          return one.problem.shape.at("m") == own ? 300 : 100;
        });
      };
      panel.show_newer([report = std::make_shared<const ComparisonReport>(
                            RunComparisons({run(0), run(slowed)}, 0.05))] {
        gui::ReportSource source = gui::source_of(report);
        source.on_shown = [] {};
        return source;
      });
      panel.finish();
    };
    show(8);
    panel.table().select_row(0);
    show(9);
    QVERIFY(panel.selected_case() == 1);
    QCOMPARE(panel.cases_to_study().at(0).problem.shape.at("m"), 8);
  }

  void columns_that_grew_during_a_run_shrink_after_it() {
    gui::ResultsView results({}, history_path());
    results.resize(960, 700);
    results.show();
    const auto status_width = [&] {
      const gui::TableView& table = results.panel().table();
      int column = 0;
      while (column < table.model()->columnCount() &&
             table.model()->headerData(column, Qt::Horizontal) != "Status") {
        ++column;
      }
      return table.columnWidth(column);
    };
    const auto status_width_after = [&](bool is_disturbed) {
      Result result = made_up_result({100, 100, 100});
      result.disturbed = is_disturbed;
      results.set_result(0, result);
      results.set_info(three_layer_run().info);
      results.panel().finish();
      return status_width();
    };
    results.begin_run(std::make_shared<Run>(three_layer_run()));
    results.panel().finish();
    results.panel().set_busy(true);
    const int wide = status_width_after(true);
    QCOMPARE(status_width_after(false), wide);
    results.panel().set_busy(false);
    QVERIFY(status_width() < wide);
    QCOMPARE(status_width_after(true), wide);
    QVERIFY(status_width_after(false) < wide);
  }

  static void a_long_figure_leaves_room_for_the_others() {
    gui::FigureRow row("figures", 2);
    row.setFixedWidth(860);
    row.show_figures(std::vector<KeyFigure>{{"No verdict", "since no earlier save is right"},
                                            {long_combination, "the best single one"},
                                            {"~5.5× slower", "mine against onednn"},
                                            {"4 of 6", "disturbed by another program"}});
    row.show();
    QApplication::processEvents();
    for (const QLabel* label : row.findChildren<QLabel*>()) {
      QVERIFY2(!label->text().contains("…"), qPrintable(label->text()));
    }
  }

  void the_details_of_a_case_fit_and_the_rest_is_a_click_away() {
    Run run = three_layer_run();
    run.results[0]->verdict.check = {"sampled+projected", 4096, 1.2e-7, 123456789};
    run.results[0]->warnings = {{"noisy", "its rounds differ by 20%"},
                                {"few samples", "only 5, since a launch takes 2.00 s"}};
    store(run);
    const auto window = open();
    window->show_history();
    settle(*window);
    window->page().panel().table().select_row(0);
    settle(*window);
    const auto& details = child<QTextBrowser>(window->page(), "details");
    QCOMPARE(details.verticalScrollBar()->maximum(), 0);
    for (const char* words : {"noisy, few samples", "4096 sampled", "in 5 rounds", "made up"}) {
      QVERIFY2(details.toPlainText().contains(words), words);
    }
    child<QToolButton>(window->page(), "all_details").click();
    for (const char* words : {"differ by 20%", "123456789", "opscope run --shape"}) {
      QVERIFY2(details.toPlainText().contains(words), words);
    }
  }

  void all_that_differs_between_two_runs_is_in_view() {
    store(three_layer_run());
    Run later = three_layer_run({2000, 200, 2});
    for (std::size_t i = 0; i < later.results.size(); ++i) {
      later.results[i]->algorithm = "brgconv_1x1:avx512_core, number " + std::to_string(i);
    }
    store(later);
    const auto window = open();
    window->show_comparison();
    settle(*window);
    const auto& summary = child<QPlainTextEdit>(window->page(), "summary");
    QVERIFY(summary.toPlainText().contains("number 2"));
    QCOMPARE(summary.verticalScrollBar()->maximum(), 0);
    QVERIFY(child<QTableView>(window->page(), "compared_runs").height() > 180);
  }

  void a_trend_says_once_what_is_disturbed() {
    Run run = three_layer_run();
    for (std::optional<Result>& result : run.results) {
      result->disturbed = true;
    }
    store(run);
    const auto window = open();
    window->show_history();
    settle(*window);
    for (const char* name : {"Trend of net f32", "Trend of the selected case"}) {
      choose(*window, "chart_choice", name);
      QCOMPARE(chart_of(*window).chart().id, "trend");
      QCOMPARE(to_qt(chart_of(*window).chart().subtitle).count("1 disturbed"), 1);
    }
  }
};

TEST(Window, legibility) {
  EXPECT_EQ(failures_of<LegibilityTest>(), 0);
}

}  // namespace opscope::test

#include "legibility_test.moc"
