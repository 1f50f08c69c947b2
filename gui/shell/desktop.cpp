#include "gui/shell/desktop.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "gui/charts/theme.h"

namespace opscope::gui {
namespace {

QColor faint_text(const QPalette& palette, float opacity = 0.5F) {
  QColor colour = palette.color(QPalette::Active, QPalette::Text);
  colour.setAlphaF(opacity);
  return colour;
}

class LegibleStyle : public QProxyStyle {
 public:
  using QProxyStyle::polish;

  void polish(QPalette& palette) override {
    QProxyStyle::polish(palette);
    palette.setColor(QPalette::PlaceholderText, faint_text(palette));
    palette.setColor(QPalette::Disabled, QPalette::PlaceholderText, faint_text(palette, 0.25F));
    Theme theme = Theme::of(palette);
    theme.background = palette.color(QPalette::Active, QPalette::Window);
    for (const QPalette::ColorRole role :
         {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
      palette.setColor(QPalette::Disabled, role, theme.shade(0.52));
    }
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* returned) const override {
    return hint == SH_EtchDisabledText ? 0 : QProxyStyle::styleHint(hint, option, widget, returned);
  }

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    QProxyStyle::drawPrimitive(element, option, painter, widget);
    const QPalette& palette = option->palette;
    if (element == PE_IndicatorCheckBox &&
        palette.color(QPalette::Base).lightness() < palette.color(QPalette::Text).lightness()) {
      painter->save();
      painter->setPen(faint_text(palette));
      painter->setBrush(Qt::NoBrush);
      painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
      painter->restore();
    }
  }
};

class MenuKeys : public QObject {
 public:
  using QObject::QObject;

 protected:
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() != QEvent::ShortcutOverride) {
      return false;
    }
    const QKeyCombination keys = static_cast<QKeyEvent*>(event)->keyCombination();
    return keys == (Qt::CTRL | Qt::Key_E) || keys == (Qt::CTRL | Qt::Key_K);
  }
};

}  // namespace

void fit_to_desktop(QApplication& application) {
  QApplication::setStyle(new LegibleStyle);  // The application owns both.
  application.installEventFilter(new MenuKeys(&application));
}

}  // namespace opscope::gui
