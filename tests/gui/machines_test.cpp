#include <QPlainTextEdit>
#include <csignal>

#include "tests/gui/window_fixture.h"
#include "tests/support/made_up.h"

namespace opscope::test {

/// Stands in for ssh, and notes each connection's process. The host "ready" has opscope installed.
constexpr const char* stand_in_ssh = R"(
while [ $# -gt 2 ]; do shift; done
here=${0%/*}
echo $$ >>"$here/connections"
export HOME="$here/home" XDG_CACHE_HOME="$here/home/cache" PATH=/usr/bin:/bin
case $1 in
  nowhere) echo "ssh: Could not resolve hostname <b>nowhere</b>" >&2; exit 255 ;;
  silent) exec sleep 600 ;;
  ready) PATH="$TESTED_PROGRAMS:$PATH" ;;
esac
exec sh -c "exec $2"
)";

/// Servers in the device list, and the fields that set up the workers.
class MachinesTest : public WindowFixture {
  Q_OBJECT

  static Selection one_layer() { return {.shapes = {"ic8ih9oc8kh3"}}; }
  static QComboBox& devices(const MainWindow& window) { return child<QComboBox>(window, "device"); }
  static QString status(const MainWindow& window) { return child<QLabel>(window, "status").text(); }
  static bool can_run(MainWindow& window) {
    window.finish_work();
    return child<QAction>(window, "run").isEnabled();
  }

  static bool soon(const std::function<bool()>& holds) {
    return QTest::qWaitFor(holds, patience_ms);
  }

  static bool comes_to_say(const QDialog& dialog, const QString& words) {
    return soon([&] {
      return child<QPlainTextEdit>(dialog, "server_message").toPlainText().contains(words);
    });
  }

  /// Chooses "Add server…", enters `host`, lets `proceed` work the dialog, and then closes that.
  static void add_server(MainWindow& window, const QString& host,
                         const std::function<void(QDialog&)>& proceed) {
    bool is_done = false;
    QTimer answerer;
    connect(&answerer, &QTimer::timeout, [&] {
      if (auto* const dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
        answerer.stop();
        QTest::keyClicks(&child<QLineEdit>(*dialog, "host"), host);
        QTest::keyClick(&child<QLineEdit>(*dialog, "host"), Qt::Key_Return);
        proceed(*dialog);
        dialog->close();
        is_done = true;
      }
    });
    answerer.start(20);
    QCOMPARE(devices(window).itemText(devices(window).count() - 1), "Add server…");
    devices(window).setCurrentIndex(devices(window).count() - 1);
    QVERIFY(soon([&] { return is_done; }));
  }

  static void await_acceptance(const QDialog& dialog) {
    QVERIFY(soon([&] { return dialog.result() == QDialog::Accepted; }));
  }

  static void run_until_a_bar_shows(MainWindow& window) {
    click(window, "run");
    QVERIFY(soon([&] { return bars_drawn(window) > 0; }));
  }

  static void measure_from_history(MainWindow& window, const char* action,
                                   const std::function<void(QDialog&)>& respond = {}) {
    window.show_history();
    trigger(window, action, respond);
    QVERIFY(soon([&] { return !window.running(); }));
  }

  void stand_in_for_ssh() const {
    folder().write("connections", "");
    qputenv("OPSCOPE_SSH", ("sh " + folder().write("ssh", stand_in_ssh).string()).c_str());
    qputenv("TESTED_PROGRAMS", (QCoreApplication::applicationDirPath() + "/../bin").toUtf8());
  }

  QStringList connections() const {
    return to_qt(slurp(folder() / "connections")).split('\n', Qt::SkipEmptyParts);
  }

  RunInfo newest_run() const { return History(history_path(), History::Access::read).list().at(0); }

 private slots:
  void a_server_gets_a_copy_and_its_run_is_stopped_resumed_and_repeated() {
    stand_in_for_ssh();
    const auto window = open({.shapes = {"ic8ih9oc8kh3", "ic9ih9oc8kh3", "ic7ih9oc8kh3"}}, 1);
    add_server(*window, "me@bare", [&](QDialog& dialog) {
      QVERIFY(comes_to_say(dialog, "me@bare has no opscope.\n\nThis opscope can be copied"));
      QVERIFY(!std::filesystem::exists(folder() / "home/cache/opscope"));
      QTest::mouseClick(&child<QPushButton>(dialog, "deploy"), Qt::LeftButton);
      await_acceptance(dialog);
    });
    QVERIFY(std::filesystem::exists(folder() / "home/cache/opscope"));
    QVERIFY(devices(*window).currentText().startsWith("me@bare · "));
    devices(*window).setCurrentIndex(
        devices(*window).findText("me@bare · cpu", Qt::MatchStartsWith));

    run_until_a_bar_shows(*window);
    click(*window, "stop");
    QVERIFY(soon([&] { return !window->running(); }));
    QVERIFY(newest_run().state == RunState::stopped);
    for (const auto& [action, id] : {std::pair{"resume", 1}, {"repeat", 2}}) {
      measure_from_history(*window, action);
      QVERIFY2(status(*window).contains("finished: 3 ok"), qPrintable(status(*window)));
      QCOMPARE(newest_run().id, id);
      QCOMPARE(newest_run().host, "me@bare");
    }

    std::filesystem::remove_all(folder() / "home/cache");
    measure_from_history(*window, "repeat");
    QVERIFY(child<QLabel>(*window, "error").text().endsWith("Add server… in the device list."));
  }

  void what_cannot_work_on_the_chosen_device_is_disabled() {
    stand_in_for_ssh();
    const auto window = open(one_layer());
    const auto& verify = child<QPushButton>(*window, "verify");
    const auto& study = child<QAction>(*window, "best");
    QVERIFY(verify.isEnabled() && study.isEnabled());
    add_server(*window, "ready", await_acceptance);
    QVERIFY(soon([&] { return can_run(*window); }));
    QVERIFY(!verify.isEnabled() && study.isEnabled());
    QVERIFY(verify.toolTip().contains("this machine"));
    QVERIFY(run_to_the_end(*window));
    QVERIFY(!verify.isEnabled());

    child<QPushButton>(*window, "remove_server").click();
    QVERIFY(soon([&] { return can_run(*window); }));
    QVERIFY(verify.isEnabled() && !verify.toolTip().contains("this machine"));
    child<QLineEdit>(*window, "environment").setText("no value");
    QVERIFY(!can_run(*window));
    QVERIFY(!verify.isEnabled() && !study.isEnabled());
  }

  void a_server_is_remembered_reached_when_chosen_and_removed() {
    stand_in_for_ssh();
    auto window = open(one_layer());
    add_server(*window, "ready", await_acceptance);
    window = open(one_layer());
    const int row = devices(*window).findText("ready (not connected)");
    QVERIFY(row > 0);
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(connections().size(), 1);

    devices(*window).setCurrentIndex(row);
    QCOMPARE(estimate(*window), "Connecting to ready…");
    QVERIFY(!can_run(*window));
    QVERIFY(soon([&] { return can_run(*window); }));
    QVERIFY(devices(*window).currentText().startsWith("ready · "));

    child<QPushButton>(*window, "remove_server").click();
    QVERIFY(can_run(*window));
    QCOMPARE(devices(*window).findText("ready", Qt::MatchStartsWith), -1);
    QCOMPARE(devices(*open()).findText("ready", Qt::MatchStartsWith), -1);
  }

  void a_dropped_connection_keeps_what_was_shown() {
    stand_in_for_ssh();
    const auto window = open({.batches = {1}}, 3);
    add_server(*window, "ready", await_acceptance);
    run_until_a_bar_shows(*window);
    const int shown = bars_drawn(*window);
    QCOMPARE(kill(connections().back().toInt(), SIGKILL), 0);
    QVERIFY(soon([&] { return !window->running(); }));
    QVERIFY(status(*window).contains("interrupted"));
    QVERIFY(child<QLabel>(*window, "error").text().startsWith("Lost the connection to ready"));
    QVERIFY(bars_drawn(*window) >= shown);
    QVERIFY(newest_run().state == RunState::interrupted);
    QCOMPARE(newest_run().results, bars_drawn(*window));
  }

  void a_bad_name_and_a_failing_connection_are_explained() {
    stand_in_for_ssh();
    const auto window = open();
    const int rows = devices(*window).count();
    add_server(*window, "-oUser=x",
               [](QDialog& dialog) { QVERIFY(comes_to_say(dialog, "is no host name")); });
    QVERIFY(connections().empty());
    add_server(*window, "nowhere", [](QDialog& dialog) {
      QVERIFY(comes_to_say(dialog, "there is no such host"));
      QVERIFY(comes_to_say(dialog, "<b>nowhere</b>"));
      QVERIFY(child<QPushButton>(dialog, "connect").isEnabled());
    });
    QCOMPARE(devices(*window).count(), rows);
    QVERIFY(devices(*window).currentText().startsWith("cpu: "));
    QVERIFY(can_run(*window));
  }

  void cancelling_or_closing_ends_a_connection_that_hangs() {
    stand_in_for_ssh();
    auto window = open();
    add_server(*window, "silent",
               [&](QDialog&) { QVERIFY(soon([&] { return connections().size() == 1; })); });
    QCOMPARE(kill(connections().back().toInt(), 0), -1);

    window = std::make_unique<MainWindow>(RunOptions{.history = history_path(), .host = "silent"});
    QVERIFY(soon([&] { return connections().size() == 2; }));
    window.reset();
    QCOMPARE(kill(connections().back().toInt(), 0), -1);
  }

  void stopping_before_the_server_answers_is_no_error() {
    stand_in_for_ssh();
    Run run = made_up_run(one_layer(), [](const Case&) { return 1.F; });
    run.info.host = "silent";
    History(history_path(), History::Access::write).begin_run(run);
    const auto window = open();
    window->show_history();
    window->finish_work();
    trigger(*window, "repeat");
    QVERIFY(soon([&] { return connections().size() == 1; }));
    click(*window, "stop");
    QVERIFY(soon([&] { return !window->running(); }));
    QCOMPARE(status(*window), "Stopped before the run began");
    QVERIFY(!child<QLabel>(*window, "error").isVisible());
  }

  void the_program_runs_on_a_server() {
    stand_in_for_ssh();
    const std::string program =
        "opscope-gui --host bare --device cpu --shape ic8ih9oc8kh3 --max-time 0.01 "
        "--db history.db --run --quit";
    const Outcome refused = shell(folder(), program + " </dev/null");
    QCOMPARE(refused.status, 2);
    QVERIFY(to_qt(refused.err).contains("bare has no opscope"));
    QCOMPARE(shell(folder(), program + " --deploy").status, 0);
    QCOMPARE(newest_run().host, "bare");
    QVERIFY(newest_run().state == RunState::finished);
  }

  void a_run_held_to_sse4_is_repeated_with_its_settings() {
    const auto window = open(one_layer());
    child<QComboBox>(*window, "isa").setCurrentText("sse4");
    child<QLineEdit>(*window, "environment").setText(R"(OMP_A=1 B="two words")");
    child<QDoubleSpinBox>(*window, "timeout").setValue(90);
    QVERIFY(!can_run(*window));
    QVERIFY(soon([&] { return can_run(*window); }));
    QVERIFY(run_to_the_end(*window));
    const RunInfo first = newest_run();
    QVERIFY(to_qt(first.machine.at("isa")).contains("sse4", Qt::CaseInsensitive));
    QCOMPARE(child<QLabel>(*window, "onednn_version").text(),
             to_qt("oneDNN " + first.machine.at("onednn")));

    const auto other = open(one_layer());
    measure_from_history(*other, "repeat", typing("two words"));
    const RunInfo second = newest_run();
    QCOMPARE(second.id, 2);
    QCOMPARE(second.failures, 0);
    QCOMPARE(second.machine.at("isa"), first.machine.at("isa"));
    QVERIFY(second.settings.device.environment == concealed({{"OMP_A", "1"}, {"B", "two words"}}));

    QCOMPARE(second.settings.device.timeout_s, 90);
  }

  void only_tuning_variables_are_remembered() {
    auto window = open_as_left();
    child<QLineEdit>(*window, "environment").setText("HF_TOKEN=hunter2 OMP_A=1");
    QVERIFY(window->close());
    window = open_as_left();
    QCOMPARE(child<QLineEdit>(*window, "environment").text(), "OMP_A=1");
  }

  void variables_from_the_command_line_pass_through_their_field() {
    RunOptions options{one_layer(), "cpu", {.max_time_s = 0.001}, "", history_path()};
    options.settings.device.environment = {{"OMP_A", R"(say "it")"}, {"B", ""}, {"OMP_C", R"("")"}};
    MainWindow window(options);
    window.show();
    QVERIFY(run_to_the_end(window));
    QVERIFY(newest_run().settings.device.environment == options.settings.device.environment);
  }

  void a_bad_folder_or_variable_is_shown_and_can_be_mended() {
    const auto window = open(one_layer());
    QVERIFY(QTest::qWaitForWindowActive(window.get()));
    child<QToolButton>(*window, "advanced").click();
    for (const auto& [field, text] :
         {std::pair{"onednn", to_qt((folder() / "none").string())}, {"environment", "nameless"}}) {
      while (!child<QLineEdit>(*window, field).hasFocus()) {
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Tab);
      }
      child<QLineEdit>(*window, field).setText(text);
      QVERIFY(
          soon([&] { return estimate(*window).startsWith("Cannot run: ") || can_run(*window); }));
      QVERIFY2(estimate(*window).contains(text), qPrintable(estimate(*window)));
      QVERIFY(!can_run(*window));
      QCoreApplication::processEvents();
      QTRY_VERIFY(!child<QLineEdit>(*window, field).visibleRegion().isEmpty());
      child<QLineEdit>(*window, field).clear();
      QVERIFY(soon([&] { return can_run(*window); }));
    }
  }

  void a_repetition_joins_the_run_that_asked_for_it() {
    for (int i = 0; i < 3; ++i) {
      Run run = made_up_run(one_layer(), [](const Case&) { return 1e6F; });
      run.set_result(0, made_up_result({1e6F}));
      run.results[0]->provisional = true;
      run.info.settings.max_time_s = 0.005;
      History(history_path(), History::Access::write).import(run);
    }
    const auto window = open();
    window->show_comparison({1, 3});
    window->finish_work();
    const auto& summary = child<QPlainTextEdit>(window->page(), "summary");
    child<QPushButton>(window->page(), "again").click();
    window->show_comparison({1, 2});
    window->finish_work();
    QVERIFY(soon([&] { return !window->running(); }));
    QVERIFY(!summary.toPlainText().contains("measured again"));
    window->show_comparison({1, 3});
    window->finish_work();
    QVERIFY(summary.toPlainText().contains("1 unclear case measured again in run 4"));
  }

  void the_advanced_rows_do_not_enlarge_the_window() {
    const auto window = open();
    child<QToolButton>(*window, "advanced").click();
    QTRY_VERIFY(child<QDoubleSpinBox>(*window, "timeout").isVisible());
    QCoreApplication::processEvents();
    QCOMPARE(window->size(), QSize(1280, 800));
    QVERIFY(window->minimumSizeHint().height() < 700);
  }
};

TEST(Window, machines) {
  EXPECT_EQ(failures_of<MachinesTest>(), 0);
}

}  // namespace opscope::test

#include "machines_test.moc"
