#pragma once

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
#include <QTimer>
#include <QToolBar>
#include <QToolButton>
#include <QTreeWidget>
#include <filesystem>

#include "gui/charts/bar_plot.h"
#include "gui/charts/chart_view.h"
#include "gui/text.h"
#include "gui/views/main_window.h"
#include "gui/views/results_view.h"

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
  QTest::mouseClick(child<QToolBar>(window).widgetForAction(&child<QAction>(window, action)),
                    Qt::LeftButton);
}

inline bool run_to_the_end(MainWindow& window) {
  QSignalSpy ended(&window, &MainWindow::run_ended);
  click(window, "run");
  return ended.wait(patience_ms);
}

/// Clicks the check box of the first shown item called `text`.
inline void tick(MainWindow& window, const QString& text) {
  auto& tree = child<QTreeWidget>(window, "presets");
  for (const QTreeWidgetItem* item : tree.findItems(text, Qt::MatchRecursive)) {
    if (const QRect place = tree.visualItemRect(item); !place.isEmpty()) {
      QTest::mouseClick(tree.viewport(), Qt::LeftButton, {},
                        {place.left() + 10, place.center().y()});
      return;
    }
  }
  qFatal("nothing to tick");
}

inline QString estimate(const MainWindow& window) {
  return child<QLabel>(window, "estimate").text();
}

inline gui::BarPlot& plot_of(MainWindow& window) {
  return *static_cast<gui::BarPlot*>(&child<QCustomPlot>(child<gui::ChartView>(window.results())));
}

/// As QCustomPlot has them, not as the chart's data does.
inline int bars_drawn(MainWindow& window) {
  const gui::BarPlot& plot = plot_of(window);
  int count = 0;
  for (int i = 0; i < plot.plottableCount(); ++i) {
    count += const_cast<gui::BarPlot&>(plot).plottable(i)->interface1D()->dataCount();
  }
  for (const QCPItemRect* rectangle : plot.findChildren<QCPItemRect*>()) {
    count += rectangle->pen().style() == Qt::DashLine ? 1 : 0;  // A disturbed result's outline.
  }
  return count;
}

inline QStringList table_texts(MainWindow& window) {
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
    } else if (dialog) {
      child<QSpinBox>(*dialog, "width").setValue(size.width());
      child<QSpinBox>(*dialog, "height").setValue(size.height());
    }
    if (dialog) {
      dialog->accept();
    }
  });
  answerer.start(20);
  QTest::mouseClick(&child<QPushButton>(window.results(), button), Qt::LeftButton);
}

/// Triggers an action, and lets `answer` deal with its dialog.
inline void trigger(MainWindow& window, const char* action,
                    const std::function<void(QDialog&)>& answer = {}) {
  QTimer answerer;
  QObject::connect(&answerer, &QTimer::timeout, [&] {
    if (auto* const dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
      answer(*dialog);
    }
  });
  answerer.start(20);
  QVERIFY2(child<QAction>(window, action).isEnabled(), action);
  child<QAction>(window, action).trigger();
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
    QTest::keyClick(stops.back(), Qt::Key_Tab);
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
