#include <dlfcn.h>

#include <QClipboard>
#include <QPlainTextEdit>
#include <QProgressDialog>
#include <QPushButton>
#include <QSignalSpy>
#include <QTimer>

#include "gui/benchmark/device_note.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

/// On a machine with a driver, a card that is too old, and none of NVIDIA's libraries.
class DeviceNoteTest : public WindowFixture {
  Q_OBJECT

 private slots:
  static void initTestCase() {  // NOLINT(readability-identifier-naming): Qt's name
    qputenv("OPSCOPE_CUDA_PATH", "none");
    qputenv("FAKE_DRIVER_CAPABILITY", "61");
    qputenv("LD_LIBRARY_PATH", OPSCOPE_FAKE_DRIVER);
    QVERIFY(dlopen(OPSCOPE_FAKE_DRIVER "/libcuda.so.1", RTLD_NOW));
  }

  void the_note_says_what_is_missing_and_can_be_copied() {
    const auto window = open();
    auto& note = child<QPlainTextEdit>(*window, "device_note");
    QVERIFY(note.isVisible());
    QVERIFY(note.isReadOnly());
    QTest::keySequence(&note, QKeySequence::SelectAll);
    QTest::keySequence(&note, QKeySequence::Copy);
    const QString copied = QGuiApplication::clipboard()->text();
    for (const char* words : {"the default device is the CPU", "Fake <b>GPU</b>", "no cuDNN 9",
                              "no NVRTC 13", "pip install nvidia-cudnn-cu13"}) {
      QVERIFY2(copied.contains(words), words);
    }
    child<QPushButton>(*window, "copy_commands").click();
    QVERIFY(QGuiApplication::clipboard()->text().endsWith("'nvidia-cuda-nvrtc==13.*'"));
  }

  static void the_libraries_are_fetched_with_a_click_data() {
    QTest::addColumn<QString>("script");
    QTest::addColumn<int>("fetches");
    QTest::addColumn<QString>("said");
    QTest::newRow("it works") << "true" << 1 << "no cuDNN 9";
    QTest::newRow("it fails") << "echo no network >&2; false" << 0 << "no network\n\nNo GPU";
    QTest::newRow("it is stopped") << "sleep 1000" << 0 << "fetch-cuda --remove";
  }

  void the_libraries_are_fetched_with_a_click() {
    QFETCH(const QString, script);
    QFETCH(const int, fetches);
    QFETCH(const QString, said);
    const std::string command = "sh " + folder().write("fetch-cuda", script.toStdString()).string();
    std::vector<DeviceInfo> devices{
        {.id = "cpu", .host = "server"},
        {.id = "cuda", .unavailable = "it", .lacks = {{"no cuDNN 9", command}}, .has_card = true}};
    gui::DeviceNote note;
    auto& button = child<QPushButton>(note, "fetch_libraries");
    note.describe(devices);
    QVERIFY(!button.isVisible());
    devices[0].host.clear();
    note.describe(devices);
    QVERIFY(button.isVisible());

    const QSignalSpy fetched(&note, &gui::DeviceNote::fetched);
    QTimer::singleShot(0, &note, [] {
      for (QPushButton* own : QApplication::activeModalWidget()->findChildren<QPushButton*>()) {
        if (own->text() == "Fetch") {
          own->click();
        }
      }
    });
    QTimer stopping;
    connect(&stopping, &QTimer::timeout, &note, [&] {
      if (auto* const progress = note.findChild<QProgressDialog*>();
          progress && script.startsWith("sleep")) {
        progress->findChild<QPushButton*>()->click();
      }
    });
    stopping.start(10);
    button.click();
    QCOMPARE(fetched.count(), fetches);
    QVERIFY(child<QPlainTextEdit>(note, "device_note").toPlainText().contains(said));
  }

  void a_scripted_run_says_that_it_falls_back() {
    const Outcome outcome = shell(
        folder(), "opscope-gui --shape sub_scale_sum:rows=1,cols=1 --max-time 0.001 --run --quit");
    QCOMPARE(outcome.status, 0);
    QVERIFY(to_qt(outcome.err).contains("the default device is the CPU"));
  }
};

TEST(Window, device_note) {
  EXPECT_EQ(failures_of<DeviceNoteTest>(), 0);
}

}  // namespace opscope::test

#include "device_note_test.moc"
