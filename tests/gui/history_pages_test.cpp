#include <QPlainTextEdit>

#include "gui/history/history_page.h"
#include "gui/history/run_list.h"
#include "tests/gui/window_fixture.h"
#include "tests/support/made_up.h"
#include "tests/support/made_up_networks.h"

namespace opscope::test {

/// The History and Compare pages.
class HistoryPagesTest : public WindowFixture {
  Q_OBJECT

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

 private slots:
  void runs_are_searched_renamed_noted_pinned_and_deleted() {
    store("old", 100, history_path());
    store("new", 200, history_path());
    const auto window = open();
    window->show_history();
    window->finish_work();
    const gui::RunList& list = child<gui::RunList>(window->page());
    QTest::keyClicks(&child<QLineEdit>(list, "run_search"), "OLD");
    QTRY_COMPARE(list.shown().size(), 1);
    window->finish_work();
    QCOMPARE(window->results().run()->info.label, "old");

    trigger(*window, "notes", typing("<h1>a fan</h1>"));
    QTRY_VERIFY(
        child<QTextBrowser>(window->results(), "details").toPlainText().contains("<h1>a fan</h1>"));
    trigger(*window, "pin");
    trigger(*window, "rename", typing("<i>older"));
    QTRY_VERIFY(window->results().run() && window->results().run()->info.label == "<i>older");
    QVERIFY(stored_runs().back().is_baseline);

    trigger(*window, "delete", clicking(QMessageBox::RejectRole));
    QCOMPARE(stored_runs().size(), 2);
    trigger(*window, "delete", clicking(QMessageBox::DestructiveRole));
    QTRY_VERIFY(!window->results().run());
    QCOMPARE(stored_runs().size(), 1);
  }

  void a_run_is_imported_resumed_repeated_and_charted_as_a_trend() {
    store("theirs", 100, folder() / "theirs.db");
    const auto window = open();
    window->show_history();
    window->finish_work();
    child<gui::HistoryPage>(*window).import({to_qt((folder() / "theirs.db").string())});
    QTRY_VERIFY(child<QLabel>(*window, "status").text().endsWith("1 run added"));
    for (const char* action : {"resume", "repeat"}) {
      trigger(*window, action);
      QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
      QVERIFY(child<QLabel>(*window, "status").text().contains("finished: 2 ok"));
      window->show_history();
      window->finish_work();
      QVERIFY(!child<QAction>(window->page(), "resume").isEnabled());
    }
    QCOMPARE(stored_runs().size(), 2);

    window->page().panel().table().select_row(1);
    child<QPushButton>(window->results(), "trend").click();
    QCOMPARE(chart_of(*window).chart().lines.at(0).points.size(), 2);
    export_with(*window, "export_chart", folder() / "trend.svg");
    QVERIFY(to_qt(slurp(folder() / "trend.svg")).contains("over 2 runs"));
  }

  void totals_lead_a_comparison_and_have_a_trend() {
    for (const float us : {1000.0F, 1000.0F, 1000.0F, 1500.0F, 1500.0F}) {
      History(history_path(), History::Access::write).import(three_layer_run({us, 100, 1}));
    }
    const auto window = open();
    window->show_history();
    window->finish_work();
    choose(*window, "chart_choice", "Trend of net f32");
    QCOMPARE(chart_of(*window).chart().finding, "It became 1.47× slower at run 4.");
    window->show_comparison({3, 4});
    window->finish_work();
    QVERIFY2(answer(*window).contains("net f32 on oneDNN is 1.47× slower"),
             qPrintable(answer(*window)));
    QCOMPARE(chart_of(*window).chart().id, "waterfall");
    choose(*window, "chart_choice", "Forward time by set-up");
    QCOMPARE(chart_of(*window).chart().bar_count(), 2);
  }

  void runs_are_compared_exported_and_their_unclear_cases_measured_again() {
    store("<b>old", 1e6, history_path());
    store("new", 2e6, history_path());
    const auto window = open();
    window->show_comparison();
    window->finish_work();
    gui::ReportPanel& panel = window->page().panel();
    const auto summary = [&] {
      window->finish_work();
      return child<QPlainTextEdit>(window->page(), "summary").toPlainText();
    };
    QVERIFY2(summary().contains("against Run 1 “<b>old”"), qPrintable(summary()));
    QVERIFY(summary().contains("1 slower, 1 unclear; geomean 2.0× slower"));
    QVERIFY2(answer(*window).contains("Run 1 “<b>old”"), qPrintable(answer(*window)));
    QCOMPARE(child<gui::ChartView>(window->page(), "samples").chart().lines.size(), 2);
    for (const std::size_t chart : {0, 1, 3}) {
      panel.choose_chart(chart);
      QVERIFY(export_to(*window, folder() / "chart.png"));
      const Colour second = styles_for(chart_of(*window).chart().series).at(1).colour;
      QVERIFY(pixels_of_colour(QImage(to_qt((folder() / "chart.png").string())),
                               QColor(second).rgb()) > 100);
    }
    QVERIFY(export_to(*window, folder() / "table.csv"));
    QCOMPARE(slurp(folder() / "table.csv"),
             shell(folder(), "opscope compare 1 2 --db history.db --format csv").out);

    child<QComboBox>(window->page(), "reference").setCurrentIndex(1);
    QVERIFY(summary().contains("1 faster"));
    child<QComboBox>(window->page(), "reference").setCurrentIndex(0);
    window->finish_work();
    child<QPushButton>(window->page(), "again").click();
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    QVERIFY2(summary().contains("1 unclear case measured again in run 3"), qPrintable(summary()));
    QVERIFY(summary().contains("× faster"));

    child<gui::RunList>(window->page()).select({1});
    QVERIFY(!panel.has_report());
  }
  void tab_reaches_every_control_and_each_has_a_name() {
    store("old", 100, history_path());
    store("new", 200, history_path());
    const auto window = open({.shapes = {"ic8ih9oc8kh3"}});
    QVERIFY(run_to_the_end(*window));
    child<QToolButton>(*window, "advanced").click();
    QVERIFY(QTest::qWaitForWindowActive(window.get()));
    for (const char* page : {"to_benchmark", "to_history", "to_compare"}) {
      trigger(*window, page);
      window->finish_work();
      const QList<QWidget*> stops = tab_stops(*window);
      for (QWidget* widget : window->page().findChildren<QWidget*>()) {
        const bool is_control = widget->isVisible() && widget->isEnabled() &&
                                widget->focusProxy() == nullptr &&
                                (widget->focusPolicy() & Qt::TabFocus) != 0;
        QVERIFY2(!is_control || stops.contains(widget), qPrintable(widget->objectName()));
        QVERIFY2(!is_control || !widget->accessibleName().isEmpty() ||
                     !widget->property("text").toString().isEmpty(),
                 widget->metaObject()->className());
      }
    }
  }
};

TEST(Window, history_pages) {
  EXPECT_EQ(failures_of<HistoryPagesTest>(), 0);
}

}  // namespace opscope::test

#include "history_pages_test.moc"
