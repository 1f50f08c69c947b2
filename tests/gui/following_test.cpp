#include "engine/history/folder_lock.h"
#include "gui/history/run_list.h"
#include "gui/report/results_view.h"
#include "gui/shell/desktop.h"
#include "gui/shell/remembered.h"
#include "gui/widgets/table_view.h"
#include "tests/gui/window_fixture.h"
#include "tests/support/made_up_networks.h"

namespace opscope::test {
namespace {

/// Each value, and then its label.
QStringList figures(MainWindow& window) {
  window.finish_work();
  QStringList texts;
  for (const QLabel* label : child<QWidget>(window.page(), "figures").findChildren<QLabel*>()) {
    texts << QTextDocumentFragment::fromHtml(label->toolTip()).toPlainText();
  }
  return texts;
}

}  // namespace

/// The window follows the user's work.
class FollowingTest : public WindowFixture {
  Q_OBJECT

  void store(const Run& run) const { History(history_path(), History::Access::write).import(run); }

  /// One case of a kernel's, and the library's.
  void store_save(const std::string& hash, float us) const {
    Run run = made_up_run({.shapes = {"m=64,n=64,k=64"}, .choices = {.impls = {"onednn"}}},
                          [](const Case&) { return 100; });
    std::vector cases(2, run.cases[0]);
    cases[1].impl = "mine";
    run.set_cases(cases);
    run.set_result(0, made_up_result(std::vector<float>(5, 100)));
    run.set_result(
        1, us > 0 ? made_up_result(std::vector(5, us)) : Result{.verdict = {Status::wrong}});
    run.info.settings.device.plug_ins.files = {{"mine", "/kernels/mine.c", hash}};
    run.info.machine[kernel_fact("mine")] = hash;
    store(run);
  }

 private slots:
  void a_disturbed_run_has_a_rough_place_in_the_trend() {
    for (const float us : {100.0F, 200.0F}) {
      Run run = made_up_run({.presets = {{"quick"}}}, [us](const Case&) { return us; });
      run.results[0]->disturbed = true;
      store(run);
    }
    const auto window = open();
    window->show_history();
    window->finish_work();
    const gui::RunList& list = child<gui::RunList>(window->page());
    const Repetition& newest = list.digest_of(list.all().at(0))->trend.at(1);
    QVERIFY(!newest.us);
    QCOMPARE(qRound(newest.rough_us.value_or(0)), 200);
  }

  void a_save_is_set_against_the_last_and_the_best_and_has_a_trend() {
    for (const auto& [hash, us] :
         {std::pair{"aa", 200.0F}, {"bb", 800.0F}, {"cc", 0.0F}, {"dd", 400.0F}}) {
      store_save(hash, us);
    }
    const auto window = open();
    window->show_history();
    QCOMPARE(figures(*window).first(4),
             (QStringList{"2.0× faster", "against the last good save (run 2)", "2.0× slower",
                          "against the best save (run 1)"}));
    const gui::RunList& list = child<gui::RunList>(window->page());
    const RunDigest& newest = *list.digest_of(list.all().at(0));
    QCOMPARE(newest.subject, "mine.c: matmul");
    QCOMPARE(newest.found.value, "4.0× slower");
    QCOMPARE(newest.trend.size(), 4);
    QVERIFY(newest.trend[2].has_failed && !newest.trend[2].us);
    QCOMPARE(qRound(newest.trend[1].us.value()), 800);

    window->page().panel().table().select_row(1);
    child<QPushButton>(window->page(), "trend").click();
    const Chart& trend = chart_of(*window).chart();
    QVERIFY(trend.lines.at(0).points.at(2).follows_a_gap &&
            !trend.lines[0].points[1].follows_a_gap);
    QCOMPARE(trend.marks.at(0).text, "Run 2: mine was edited");
  }

  void a_save_after_only_wrong_ones_has_no_verdict() {
    store_save("aa", 0);
    store_save("bb", 400);
    const auto window = open();
    window->show_history();
    QCOMPARE(figures(*window).first(2),
             (QStringList{"No verdict", "since no earlier save is right and undisturbed"}));
  }

  void history_can_be_ordered_and_keeps_its_selection() {
    for (const char* label : {"b", "c", "a"}) {
      Run run = three_layer_run();
      run.info.label = label;
      store(run);
    }
    const auto window = open();
    window->show_history();
    window->finish_work();
    auto& list = child<gui::RunList>(window->page());
    list.select({1, 2});
    child<QComboBox>(list, "run_order").setCurrentText("By label");
    QCOMPARE(gui::ids_of(list.shown()), (std::vector<std::int64_t>{3, 1, 2}));
    QCOMPARE(gui::ids_of(list.selected()), (std::vector<std::int64_t>{2, 1}));
  }

  void history_is_tall_and_compare_opens_on_runs_that_share_a_case() {
    for (int size = 1; size <= 14; ++size) {
      store(made_up_run({.shapes = {"m=8,n=8,k=" + std::to_string(size == 12 ? 9 : size)}},
                        [](const Case&) { return 100; }));
    }
    const auto window = open();
    window->show_history();
    window->finish_work();
    const auto& table = child<QTableView>(window->page(), "runs");
    QVERIFY(table.rowAt(table.viewport()->height() - 1) >= 10);
    window->show_comparison();
    window->finish_work();
    QCOMPARE(gui::ids_of(child<gui::RunList>(window->page()).selected()),
             (std::vector<std::int64_t>{12, 9}));
  }

  void no_history_is_read_on_the_thread_of_the_window() {
    store(three_layer_run());
    store(three_layer_run());
    const auto window = open();
    window->show_history();
    window->finish_work();
    std::filesystem::create_directory(folder() / "history.db-locks");
    const QSignalSpy errors(window.get(), &MainWindow::error_shown);
    {
      const FolderLock turn(folder() / "history.db-locks/turn");  // Any reader waits for it.
      window->page().panel().table().select_row(1);
      child<QPushButton>(window->page(), "show_samples").click();
      window->page().reload();
      window->show_comparison();
      QApplication::processEvents();
      QVERIFY(!window->page().panel().has_report());
    }
    window->finish_work();
    QVERIFY(window->page().panel().has_report() && errors.empty());
  }

  void disturbed_cases_have_rough_bars_and_one_click_measures_them_again() {
    Run run = made_up_run(
        {.shapes = {"ic8ih9oc8kh3", "ic16ih9oc8kh3"},
         .choices = {.dtypes = {"f32", "s8"}, .impls = {"onednn"}}},
        [](const Case& one) { return one.problem.types.input == Dtype::s8 ? 1e6F : 2e6F; });
    run.results[1]->disturbed = run.results[3]->disturbed = true;
    run.info.settings.max_time_s = 0.01;
    store(run);
    const auto window = open();
    window->show_history();
    QCOMPARE(figures(*window).at(0), "~2.0× faster");
    QCOMPARE(bars_drawn(*window), 2);
    QVERIFY(chart_of(*window).chart().groups.at(0).bars.at(0).disturbed);
    QVERIFY(answer(*window).contains("roughly 2.0× faster") && !answer(*window).contains("Advice"));

    child<QPushButton>(window->page(), "retake").click();
    QTRY_VERIFY_WITH_TIMEOUT(!window->running(), patience_ms);
    const Run after = stored_run();
    QVERIFY(after.timed(1)->algorithm != "made up" && after.timed(3)->algorithm != "made up");
    QCOMPARE(after.timed(0)->algorithm, "made up");
    QVERIFY(after.info.state == RunState::finished);
  }

  static void hints_and_boxes_show_in_the_dark_and_a_text_field_lets_the_menus_keys_pass() {
    gui::fit_to_desktop(*qApp);
    QPalette dark(QColor(45, 45, 48), QColor(45, 45, 48));
    dark.setColor(QPalette::PlaceholderText, Qt::black);
    QApplication::style()->polish(dark);
    QVERIFY(dark.color(QPalette::PlaceholderText).lightness() > 200);
    QCheckBox box;
    box.setPalette(dark);
    const QImage image = box.grab().toImage();
    QVERIFY(image.pixelColor(0, image.height() / 2).lightness() > 100);

    struct Greedy : QLineEdit {
      bool event(QEvent* event) override {
        event->accept();
        return true;
      }
    } field;
    for (const Qt::Key key : {Qt::Key_E, Qt::Key_C}) {
      QKeyEvent press(QEvent::ShortcutOverride, key, Qt::ControlModifier);
      press.ignore();
      QApplication::sendEvent(&field, &press);
      QCOMPARE(press.isAccepted(), key == Qt::Key_C);
    }
  }

  void a_missing_kernel_stays_in_the_list_and_advanced_leaves_room_for_the_tree() {
    gui::remember_settings({to_qt((folder() / "gone.c").string())}, {});
    const auto window = open_as_left();
    QCOMPARE(child<QLabel>(*window, "kernel").text(), "gone.c cannot be read");
    child<QToolButton>(*window, "advanced").click();
    QApplication::processEvents();
    QApplication::processEvents();
    QVERIFY(child<QTreeWidget>(*window, "presets").height() > 180);
    QCOMPARE(window->size(), QSize(1280, 800));
    window->close();
    QCOMPARE(gui::remembered_kernels().size(), 1);
  }
};

TEST(Window, following) {
  EXPECT_EQ(failures_of<FollowingTest>(), 0);
}

}  // namespace opscope::test

#include "following_test.moc"
