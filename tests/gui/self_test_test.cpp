#include <QPlainTextEdit>

#include "tests/gui/window_fixture.h"

namespace opscope::test {

class SelfTestTest : public WindowFixture {
  Q_OBJECT

 private slots:
  void the_help_menu_starts_a_test_that_can_be_stopped_and_leaves_its_archive() {
    const auto window = open();
    const std::filesystem::path archive = folder() / "visit.tar.gz";
    QString outcome;
    QString details;
    trigger(*window, "self_test", [&](QDialog& dialog) {
      auto& start = child<QPushButton>(dialog, "start");
      auto& steps = child<QTreeWidget>(dialog, "steps");
      const bool is_running = start.text() == "&Stop";
      if (steps.topLevelItemCount() == 0) {
        if (!is_running) {
          auto& device = child<QComboBox>(dialog, "device");
          device.setCurrentIndex(device.findData("cpu"));
          child<QLineEdit>(dialog, "archive").setText(to_qt(archive.string()));
          start.click();
        }
      } else if (!is_running) {
        steps.setCurrentItem(steps.topLevelItem(0));
        outcome = child<QLabel>(dialog, "outcome").text();
        details = child<QPlainTextEdit>(dialog, "step_details").toPlainText();
        dialog.reject();
      } else if (!steps.topLevelItem(0)->text(3).isEmpty()) {
        start.click();
      }
    });
    QVERIFY2(outcome.startsWith("Unfinished, with no failure on cpu"), qPrintable(outcome));
    QVERIFY(outcome.endsWith(to_qt(archive.string()) + '.'));
    QVERIFY2(details.startsWith("Run 1:"), qPrintable(details));
    QVERIFY(to_qt(shell(folder(), "tar -tf visit.tar.gz").out).contains("self-test/self-test.db"));
  }
};

TEST(Window, self_test) {
  EXPECT_EQ(failures_of<SelfTestTest>(), 0);
}

}  // namespace opscope::test

#include "self_test_test.moc"
