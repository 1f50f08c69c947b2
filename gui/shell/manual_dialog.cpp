#include "gui/shell/manual_dialog.h"

#include <QRegularExpression>
#include <QShortcut>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {
namespace {

constexpr int picture_width = 840;

/// The name by which links call a heading: "a-sum-of-layers".
QString anchor_of(const QString& heading) {
  return heading.toLower().remove(QRegularExpression(R"([^\w -])")).replace(' ', '-');
}

/// Qt's Markdown gives headings no names, and leaves no room around them.
void name_headings(QTextDocument& page) {
  for (QTextBlock block = page.begin(); block.isValid(); block = block.next()) {
    QTextBlockFormat room = block.blockFormat();
    if (room.headingLevel() > 0) {
      QTextCharFormat anchor;
      anchor.setAnchor(true);
      anchor.setAnchorNames({anchor_of(block.text())});
      room.setTopMargin(18);
      room.setBottomMargin(6);
      QTextCursor cursor(block);
      cursor.movePosition(QTextCursor::NextCharacter, QTextCursor::KeepAnchor);
      cursor.mergeCharFormat(anchor);
      cursor.setBlockFormat(room);
    }
  }
}

void shade_code(const QTextDocument& page, const QColor& colour) {
  for (QTextBlock block = page.begin(); block.isValid(); block = block.next()) {
    if (QTextBlockFormat format = block.blockFormat();
        format.hasProperty(QTextFormat::BlockCodeFence)) {
      format.setBackground(colour);
      QTextCursor(block).setBlockFormat(format);
    }
  }
}

void rule_tables(const QTextDocument& page, const QColor& colour) {
  for (QTextFrame* const frame : page.rootFrame()->childFrames()) {
    if (auto* const table = qobject_cast<QTextTable*>(frame)) {
      QTextTableFormat format = table->format();
      format.setBorderCollapse(true);
      format.setBorderStyle(QTextFrameFormat::BorderStyle_Solid);
      format.setCellSpacing(0);
      format.setBorderBrush(colour);
      format.setCellPadding(4);
      format.setTopMargin(6);
      format.setBottomMargin(6);
      table->setFormat(format);
    }
  }
}

class ManualPages : public QTextBrowser {
 public:
  ManualPages() {
    setAccessibleName("Manual");
    setOpenExternalLinks(true);
    document()->setDocumentMargin(16);
    connect(this, &QTextBrowser::sourceChanged, this, [this](const QUrl& link) {
      name_headings(*document());
      shade_code(*document(), palette().color(QPalette::Window));
      rule_tables(*document(), palette().color(QPalette::Mid));
      scrollToAnchor(link.fragment());
      setFocus();
    });
  }

  /// After the last match, it starts again at the top.
  void find_next(const QString& text) {
    if (const QTextCursor first = document()->find(text); !find(text) && !first.isNull()) {
      setTextCursor(first);
    }
  }

  QVariant loadResource(int type, const QUrl& name) override {
    QVariant file = QTextBrowser::loadResource(type, name);
    if (type != QTextDocument::ImageResource || file.isNull()) {
      return file;
    }
    QImage picture =
        QImage::fromData(file.toByteArray())
            .scaledToWidth(qRound(picture_width * devicePixelRatio()), Qt::SmoothTransformation);
    picture.setDevicePixelRatio(devicePixelRatio());
    return picture;
  }
};

QDialog* make_manual_dialog(QWidget* window) {
  QDialog* const dialog = named("manual_dialog", new QDialog(window));
  dialog->setWindowTitle("The manual");
  auto* const pages = named("pages", new ManualPages);
  QPushButton* const back = make_button("back", "&Back", pages, &QTextBrowser::backward);
  back->setEnabled(false);
  QObject::connect(pages, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
  QPushButton* const contents = make_button("contents", "C&ontents", pages, [pages] {
    pages->setSource(QUrl("qrc:/manual/README.md#the-manual"));
  });
  QLineEdit* const wanted = make_search_field("wanted", "Find on this page (Ctrl+F)");
  QObject::connect(new QShortcut(QKeySequence::Find, dialog), &QShortcut::activated, wanted,
                   [wanted] {
                     wanted->setFocus();
                     wanted->selectAll();
                   });
  QObject::connect(wanted, &QLineEdit::returnPressed, pages,
                   [pages, wanted] { pages->find_next(wanted->text()); });
  QPushButton* const close = make_button("close", "Close", dialog, &QDialog::reject);
  for (QPushButton* const button : {back, contents, close}) {
    button->setAutoDefault(false);  // Enter finds, or follows a link.
  }
  dialog->setLayout(make_column({{pages, 1}, make_row({back, contents, wanted, spring, close})}));
  dialog->resize(picture_width + 80, 700);
  dialog->show();  // Scrolling to a heading needs the final size.
  contents->click();
  return dialog;
}

}  // namespace

void show_manual(QWidget* window) {
  auto* dialog = window->findChild<QDialog*>("manual_dialog");
  if (dialog == nullptr) {
    dialog = make_manual_dialog(window);
  }
  dialog->show();
  dialog->raise();
  dialog->activateWindow();
}

}  // namespace opscope::gui
