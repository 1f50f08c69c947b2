#include "gui/shell/banner.h"

#include <QEvent>
#include <QToolButton>

#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

Banner::Banner(QWidget* parent, int left)
    : QFrame(parent), text_(make_plain_label("error")), left_(left) {
  setObjectName("banner");
  text_->setMinimumWidth(1);
  auto* const close = named("dismiss", new QToolButton);
  close->setText("×");
  close->setAccessibleName("Dismiss the message");
  connect(close, &QToolButton::clicked, this, &QWidget::hide);
  set_layout(this, make_row({{text_, 1}, close}), {8, 2, 2, 2});
  layout()->setAlignment(close, Qt::AlignTop);
  parent->installEventFilter(this);
  hide();
}

void Banner::show_message(const QString& message, Kind kind) {
  setStyleSheet(QString("#banner, #error, #dismiss { background: %1; color: %2; border: none; "
                        "border-radius: 3px }")
                    .arg(kind == Kind::error ? "#b3261e" : "#ffe08a",
                         kind == Kind::error ? "white" : "black"));
  text_->setText(message.left(1).toUpper() + message.mid(1));
  place();
  show();
  raise();
}

void Banner::place() {
  const int width = parentWidget()->width() - left_ - 6;
  setGeometry(left_, 2, width, std::min(heightForWidth(width), parentWidget()->height() / 2));
}

bool Banner::eventFilter(QObject* watched, QEvent* event) {
  if (event->type() == QEvent::Resize) {
    place();
  }
  return QFrame::eventFilter(watched, event);
}

}  // namespace opscope::gui
