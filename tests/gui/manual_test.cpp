#include <QScrollBar>
#include <QTextBlock>

#include "tests/gui/window_fixture.h"

namespace opscope::test {

class ManualTest : public WindowFixture {
  Q_OBJECT

  static QList<QTextCharFormat> formats_in(const QTextBrowser& pages) {
    QList<QTextCharFormat> formats;
    for (QTextBlock block = pages.document()->begin(); block.isValid(); block = block.next()) {
      for (const QTextLayout::FormatRange& range : block.textFormats()) {
        formats << range.format;
      }
    }
    return formats;
  }

  static QString top_line(const QTextBrowser& pages) {
    return pages.cursorForPosition({20, 8}).block().text();
  }

 private slots:
  void every_link_leads_to_a_page_and_a_heading() {
    const auto window = open();
    trigger(*window, "manual");
    auto& pages = child<QTextBrowser>(child<QDialog>(*window, "manual_dialog"));
    QList<QUrl> files{QUrl("qrc:/manual/README.md")};
    QSet<QUrl> links;
    QSet<QUrl> headings;
    for (qsizetype i = 0; i < files.size(); ++i) {
      const QUrl file = files[i];
      QVERIFY2(QFile::exists(':' + file.path()), qPrintable(file.toString()));
      pages.setSource(file);
      QVERIFY2(!pages.toPlainText().contains("\\|"), "Qt shows an escaped bar in code as it is");
      for (const QTextCharFormat& format : formats_in(pages)) {
        const QUrl link = file.resolved(QUrl(format.anchorHref()));
        if (link.scheme() == "qrc" && !files.contains(link.adjusted(QUrl::RemoveFragment))) {
          files << link.adjusted(QUrl::RemoveFragment);
        }
        if (link.scheme() == "qrc" && link.hasFragment()) {
          links << link;
        }
        for (const QString& name : format.anchorNames()) {
          headings << file.resolved(QUrl('#' + name));
        }
      }
    }
    QVERIFY(links.contains(QUrl("qrc:/manual/docs/method.md#sampling")));
    QCOMPARE(QUrl::toStringList((links - headings).values()), QStringList());
  }

  void a_link_scrolls_to_its_heading_and_back_returns() {
    const auto window = open();
    trigger(*window, "manual");
    const auto& dialog = child<QDialog>(*window, "manual_dialog");
    auto& pages = child<QTextBrowser>(dialog);
    QVERIFY(dialog.isVisible() && !dialog.isModal());
    const QVariant picture =
        pages.document()->resource(QTextDocument::ImageResource, QUrl("docs/window.png"));
    QVERIFY(!picture.value<QImage>().isNull());
    QCOMPARE(pages.horizontalScrollBar()->maximum(), 0);
    QVERIFY(pages.verticalScrollBar()->value() > 0);
    pages.setSource(QUrl("docs/window.md#exporting"));
    QCOMPARE(top_line(pages), "Exporting");
    child<QPushButton>(dialog, "contents").click();
    QCOMPARE(pages.source().fileName(), "README.md");
    child<QPushButton>(dialog, "back").click();
    QCOMPARE(top_line(pages), "Exporting");
    QCOMPARE(dialog.focusWidget(), &pages);
  }

  void enter_finds_the_next_match_and_then_the_first_again() {
    const auto window = open();
    trigger(*window, "manual");
    const auto& dialog = child<QDialog>(*window, "manual_dialog");
    auto& wanted = child<QLineEdit>(dialog, "wanted");
    wanted.setText("glossary");
    for (int time = 0; time < 2; ++time) {
      child<QTextBrowser>(dialog).moveCursor(time == 0 ? QTextCursor::Start : QTextCursor::End);
      QTest::keyClick(&wanted, Qt::Key_Return);
      QCOMPARE(child<QTextBrowser>(dialog).textCursor().selectedText(), "glossary");
    }
    QVERIFY(dialog.isVisible());
  }
};

TEST(Window, manual) {
  EXPECT_EQ(failures_of<ManualTest>(), 0);
}

}  // namespace opscope::test

#include "manual_test.moc"
