#include "gui/shell/banner.h"

#include <QToolButton>

#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

Banner::Banner() : text_(make_plain_label("error")) {
  setObjectName("banner");
  text_->setMinimumWidth(1);
  auto* const close = named("dismiss", new QToolButton);
  close->setText("×");
  close->setAccessibleName("Dismiss the message");
  connect(close, &QToolButton::clicked, this, &QWidget::hide);
  set_layout(this, make_row({{text_, 1}, close}), {8, 2, 2, 2});
  layout()->setAlignment(close, Qt::AlignTop);
  setMaximumHeight(10 * fontMetrics().lineSpacing());
  hide();
}

void Banner::show_message(const QString& message, Kind kind) {
  setStyleSheet(QString("#banner, #error, #dismiss { background: %1; color: %2; border: none; "
                        "border-radius: 3px }")
                    .arg(kind == Kind::error ? "#b3261e" : "#ffe08a",
                         kind == Kind::error ? "white" : "black"));
  text_->setText(message.left(1).toUpper() + message.mid(1));
  text_->setToolTip(as_tooltip(message));
  text_->setAlignment(message.contains('\n') ? Qt::AlignTop : Qt::AlignVCenter);
  show();
}

}  // namespace opscope::gui
