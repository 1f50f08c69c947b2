#pragma once

#include <QComboBox>
#include <QFileDialog>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QSignalSpy>
#include <QSpinBox>
#include <QTableView>
#include <QTest>
#include <QTextBrowser>
#include <QTimer>
#include <QToolBar>
#include <QToolButton>
#include <QTreeWidget>
#include <filesystem>

#include "engine/render/drawing/series_styles.h"
#include "gui/charts/bar_view.h"
#include "gui/charts/chart_view.h"
#include "gui/charts/plot_view.h"
#include "gui/report/results_view.h"
#include "gui/shell/main_window.h"
#include "gui/widgets/text.h"

// Works the window as a user does.
namespace opscope::test {

using gui::MainWindow;
using gui::to_qt;

inline constexpr int patience_ms = 120'000;

template <class Widget>
Widget& child(const QObject& parent, const QString& name = {}) {
  auto* const found = parent.findChild<Widget*>(name);
  if (!found) {
    qFatal("there is no widget %s", qPrintable(name));
  }
  return *found;
}

inline void click(MainWindow& window, const char* action) {
  window.finish_work();
  QTest::mouseClick(child<QToolBar>(window).widgetForAction(&child<QAction>(window, action)),
                    Qt::LeftButton);
}

inline bool run_to_the_end(MainWindow& window) {
  QSignalSpy ended(&window, &MainWindow::run_ended);
  click(window, "run");
  const bool has_ended = ended.wait(patience_ms);
  window.finish_work();
  return has_ended;
}

/// Clicks the check box of the first shown item called `text`.
inline void tick(MainWindow& window, const QString& text) {
  auto& tree = child<QTreeWidget>(window, "presets");
  for (const QTreeWidgetItem* item : tree.findItems(text, Qt::MatchRecursive)) {
    if (!tree.visualItemRect(item).isEmpty()) {
      tree.scrollToItem(item);
    }
    if (const QRect place = tree.visualItemRect(item); !place.isEmpty()) {
      QTest::mouseClick(tree.viewport(), Qt::LeftButton, {},
                        {place.left() + 10, place.center().y()});
      return;
    }
  }
  qFatal("nothing to tick");
}

inline QString estimate(MainWindow& window) {
  window.finish_work();
  return child<QLabel>(window, "estimate").text();
}

inline QString answer(MainWindow& window) {
  window.finish_work();
  return child<QTextBrowser>(window.page(), "answer").toPlainText();
}

inline gui::ChartView& chart_of(MainWindow& window) {
  window.finish_work();
  return window.page().panel().chart_view();
}

inline void choose(MainWindow& window, const char* box, const QString& item) {
  child<QComboBox>(window.page(), box).setCurrentText(item);
  window.finish_work();
}

/// As the scene has them, not as the chart's data does. A disturbed result's is an outline.
inline int bars_drawn(MainWindow& window) {
  return static_cast<int>(
      std::ranges::count_if(chart_of(window).bars().scene().data, [](const Figure& figure) {
        const auto* const patch = std::get_if<Patch>(&figure);
        const auto* const path = std::get_if<Path>(&figure);
        return (patch != nullptr && patch->box.left > 0) || (path != nullptr && path->is_dashed);
      }));
}

/// Clicks the first part of the chart that passes the test. Returns false if there is none.
inline bool click_on_chart(MainWindow& window, const std::function<bool(const Target&)>& is_it) {
  const std::vector<Target> targets = chart_of(window).bars().scene().targets;
  const auto target = std::ranges::find_if(targets, is_it);
  if (target != targets.end()) {
    QTest::mouseClick(chart_of(window).bars().viewport(), Qt::LeftButton, {},
                      QPointF(target->box.centre().x, target->box.centre().y).toPoint());
  }
  window.finish_work();
  return target != targets.end();
}

/// Returns whether it was written.
inline bool export_to(MainWindow& window, const std::filesystem::path& file) {
  window.finish_work();
  const QSignalSpy written(&window.page().panel(), &gui::ReportPanel::exported);
  window.page().panel().export_to(to_qt(file.string()));
  window.finish_work();
  return !written.empty();
}

inline QRgb colour_of(const std::string& series) {
  return QColor(styles_for({&series, 1})[0].colour).rgb();
}

inline QStringList table_texts(MainWindow& window) {
  window.finish_work();
  const QAbstractItemModel& model = *child<QTableView>(window.results(), "results").model();
  QStringList rows;
  for (int row = 0; row < model.rowCount(); ++row) {
    rows << "";
    for (int column = 0; column < model.columnCount(); ++column) {
      rows.back() += model.index(row, column).data().toString() + '|';
    }
  }
  return rows;
}

/// Clicks an export button and answers its dialogs.
inline void export_with(MainWindow& window, const char* button, const std::filesystem::path& file,
                        QSize size = {}) {
  QTimer answerer;
  QObject::connect(&answerer, &QTimer::timeout, [&] {
    auto* const dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget());
    if (qobject_cast<QFileDialog*>(dialog)) {
      child<QLineEdit>(*dialog, "fileNameEdit").setText(to_qt(file.string()));
    } else if (dialog && size.isValid()) {
      child<QSpinBox>(*dialog, "width").setValue(size.width());
      child<QSpinBox>(*dialog, "height").setValue(size.height());
    }
    if (dialog) {
      dialog->accept();
    }
  });
  window.finish_work();
  answerer.start(20);
  QTest::mouseClick(&child<QPushButton>(window.results(), button), Qt::LeftButton);
  window.finish_work();
}

/// Triggers an action, and lets `respond` deal with its dialog.
inline void trigger(MainWindow& window, const char* action,
                    const std::function<void(QDialog&)>& respond = {}) {
  window.finish_work();
  QTimer answerer;
  QObject::connect(&answerer, &QTimer::timeout, [&] {
    if (auto* const dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
      respond(*dialog);
    }
  });
  answerer.start(20);
  QVERIFY2(child<QAction>(window, action).isEnabled(), action);
  child<QAction>(window, action).trigger();
  window.finish_work();
}

inline auto typing(const QString& text) {
  return [=](QDialog& dialog) {
    qobject_cast<QInputDialog*>(&dialog)->setTextValue(text);
    dialog.accept();
  };
}

inline auto clicking(QMessageBox::ButtonRole role) {
  return [=](QDialog& dialog) {
    auto* const box = qobject_cast<QMessageBox*>(&dialog);
    for (QAbstractButton* button : box->buttons()) {
      if (box->buttonRole(button) == role) {
        button->click();
      }
    }
  };
}

/// Where the Tab key leads, until it comes to one of them again.
inline QList<QWidget*> tab_stops(QWidget& window) {
  QList<QWidget*> stops;
  while (!stops.contains(window.focusWidget())) {
    stops << window.focusWidget();
    // A text keeps the focus while Tab goes through its links.
    for (int link = 0; link < 3 && stops.back()->hasFocus(); ++link) {
      QTest::keyClick(stops.back(), Qt::Key_Tab);
    }
  }
  return stops;
}

inline int pixels_of_colour(const QImage& image, QRgb colour) {
  int count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      count += image.pixel(x, y) == colour ? 1 : 0;
    }
  }
  return count;
}

}  // namespace opscope::test
