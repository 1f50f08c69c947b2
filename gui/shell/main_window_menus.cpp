#include <QClipboard>
#include <QGuiApplication>
#include <QMenuBar>
#include <QPainter>
#include <QProgressBar>
#include <QTabWidget>
#include <QToolBar>

#include "gui/benchmark/benchmark_page.h"
#include "gui/charts/chart_view.h"
#include "gui/history/history_page.h"
#include "gui/report/results_view.h"
#include "gui/shell/about.h"
#include "gui/shell/main_window.h"
#include "gui/shell/manual_dialog.h"
#include "gui/widgets/table_view.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// In a colour that shows on light and dark alike.
QIcon shape_icon(const QPolygon& corners, const QColor& colour) {
  QPixmap picture(64, 64);
  picture.fill(Qt::transparent);
  QPainter painter(&picture);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  painter.drawPolygon(corners);
  painter.end();
  return picture;
}

}  // namespace

template <class Slot>
QAction* MainWindow::add_action(QMenu* menu, const char* name, const char* text,
                                const QKeySequence& keys, Slot slot) {
  QAction* const action = menu->addAction(text);
  action->setObjectName(name);
  action->setShortcut(keys);
  connect(action, &QAction::triggered, this, slot);
  return action;
}

void MainWindow::make_file_menu() {
  QMenu* const file = menuBar()->addMenu("&File");
  const auto on_benchmark = [this](auto action) {
    return [this, action] {
      pages_->setCurrentWidget(benchmark_);
      std::invoke(action, *benchmark_);
    };
  };
  const auto paste = [](BenchmarkPage& benchmark) {
    if (const QMimeData* const copied = QGuiApplication::clipboard()->mimeData()) {
      benchmark.take(*copied);
    }
  };
  add_action(file, "open", "&Open shapes…", {"Ctrl+O"}, on_benchmark(&BenchmarkPage::ask_and_open));
  add_action(file, "paste", "&Paste shapes…", {"Ctrl+V"}, on_benchmark(paste));
  add_action(file, "new_shape", "&New shape…", {"Ctrl+N"},
             on_benchmark(&BenchmarkPage::ask_for_shape));
  add_action(file, "save_preset", "&Save as preset…", {"Ctrl+S"},
             on_benchmark(&BenchmarkPage::ask_and_save_preset));
  file->addSeparator();
  add_action(file, "add_kernel", "Add &kernel…", {"Ctrl+K"},
             on_benchmark(&BenchmarkPage::ask_for_kernel));
  add_action(file, "new_kernel", "Ne&w kernel…", {"Ctrl+Shift+K"},
             on_benchmark(&BenchmarkPage::ask_for_new_kernel));
  add_action(file, "new_operator", "New op&erator…", {"Ctrl+Shift+O"},
             on_benchmark(&BenchmarkPage::ask_for_new_operator));
  file->addSeparator();
  add_action(file, "import", "&Import history…", {"Ctrl+I"}, [this] {
    show_history();
    history_->ask_and_import();
  });
  file->addSeparator();
  for_reports_ = {add_action(file, "chart", "Export &chart…", {"Ctrl+E"},
                             [this] { page().panel().ask_and_export_chart(); }),
                  add_action(file, "table", "Export &table…", {"Ctrl+Shift+E"},
                             [this] { page().panel().ask_and_export_table(); }),
                  add_action(file, "report", "Export &report…", {"Ctrl+P"},
                             [this] { page().panel().ask_and_export_report(); })};
  file->addSeparator();
  add_action(file, "quit", "&Quit", {"Ctrl+Q"}, &QWidget::close);

  QMenu* const edit = menuBar()->addMenu("&Edit");
  for_reports_ << add_action(edit, "copy_chart", "Copy &chart", {"Ctrl+Shift+C"},
                             [this] { page().panel().copy_chart(); })
               << add_action(edit, "copy_rows", "Copy &rows\tCtrl+C", {},
                             [this] { page().panel().table().copy_rows(); });
}

void MainWindow::make_run_menu() {
  QMenu* const menu = menuBar()->addMenu("&Run");
  run_ = add_action(menu, "run", "Run", {"Ctrl+R"}, &MainWindow::start_run);
  run_->setIcon(shape_icon(QList<QPoint>{{14, 8}, {56, 32}, {14, 56}}, QColor(0x009E73)));
  run_->setToolTip("Check and time the ticked cases (Ctrl+R)");
  stop_ = add_action(menu, "stop", "Stop", {"Ctrl+."}, [this] { conductor_.stop(); });
  stop_->setIcon(shape_icon(QRect(12, 12, 40, 40), QColor(0xD55E00)));
  stop_->setToolTip("Stop, and keep what was measured (Ctrl+.)");
  menu->addSeparator();
  ab_ = add_action(menu, "ab", "A/B…", {"Ctrl+T"}, [this] { benchmark_->ask_for_sides(); });
  ab_->setToolTip(
      "Let two set-ups take turns at the ticked cases, and see which is faster (Ctrl+T)");
  const auto add_study = [&](const char* name, const char* text, const QKeySequence& keys,
                             Study kind, const QString& help) {
    QAction* const action = add_action(
        menu, name, text, keys, [this, kind] { study_layer(kind, kind == Study::neighbours); });
    action->setToolTip(
        QString("%1, for the selected result or else for %2 (%3)")
            .arg(help,
                 kind == Study::neighbours ? "those with the most headroom" : "what is ticked",
                 keys.toString()));
    studies_ << action;
  };
  add_study("neighbours", "Try neighbours", {"Ctrl+Shift+N"}, Study::neighbours,
            "Time padded channels, other layouts and other dtypes");
  add_study("explore", "Explore algorithms", {"Ctrl+Shift+A"}, Study::algorithms,
            "Time every algorithm that the library has");
  add_study("best", "Best configuration", {"Ctrl+Shift+B"}, Study::configurations,
            "Rank every dtype, layout and implementation");
  add_study("fills", "Compare input data", {"Ctrl+Shift+F"}, Study::fills,
            "Time input data from zeros to normal");
}

void MainWindow::make_view_menu() {
  constexpr double zoom_step = 1.5;
  QMenu* const view = menuBar()->addMenu("&View");
  add_action(view, "to_benchmark", "&Benchmark", {"Ctrl+1"},
             [this] { pages_->setCurrentWidget(benchmark_); });
  add_action(view, "to_history", "&History", {"Ctrl+2"}, &MainWindow::show_history);
  add_action(view, "to_compare", "&Compare", {"Ctrl+3"}, [this] { show_comparison(); });
  view->addSeparator();
  for_reports_ += {add_action(view, "zoom_in", "Zoom &in", QKeySequence::ZoomIn,
                              [this] { page().panel().chart_view().zoom(zoom_step); }),
                   add_action(view, "zoom_out", "Zoom &out", QKeySequence::ZoomOut,
                              [this] { page().panel().chart_view().zoom(1 / zoom_step); }),
                   add_action(view, "go_back", "B&ack to the view before", {"Alt+Left"},
                              [this] { page().panel().chart_view().go_back(); }),
                   add_action(view, "reset_zoom", "Reset &zoom", {"Ctrl+0"},
                              [this] { page().panel().chart_view().reset_zoom(); }),
                   add_action(view, "log_scale", "&Log scale on or off", {"Ctrl+L"},
                              [this] { page().panel().toggle_log_scale(); })};
  view->addSeparator();
  add_action(view, "reset_layout", "&Reset the layout", {}, [this] { layout_->reset(); });
  add_action(view, "reset_settings", "Reset the &settings", {},
             [this] { benchmark_->reset_settings(); });

  QMenu* const help = menuBar()->addMenu("&Help");
  add_action(help, "manual", "&Manual", {"F1"}, [this] { show_manual(this); });
  self_test_ =
      add_action(help, "self_test", "&Test this GPU…", {}, [this] { benchmark_->test_this_gpu(); });
  add_action(help, "about", "&About opscope", {},
             [this] { show_about(this, benchmark_->known_devices()); });
}

void MainWindow::make_toolbar() {
  progress_->setFixedWidth(160);
  progress_->setAccessibleName("Progress");
  status_->setWordWrap(false);
  status_->setIndent(10);
  status_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  status_->setMinimumWidth(1);
  QToolBar* const toolbar = addToolBar("Run");
  toolbar->setObjectName("main_toolbar");
  toolbar->setMovable(false);
  toolbar->toggleViewAction()->setVisible(false);
  toolbar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
  toolbar->addActions({run_, stop_});
  toolbar->addSeparator();
  toolbar->addAction(ab_);
  toolbar->addActions(studies_);
  toolbar->addSeparator();
  progress_action_ = toolbar->addWidget(progress_);
  toolbar->addWidget(status_);
}

}  // namespace opscope::gui
