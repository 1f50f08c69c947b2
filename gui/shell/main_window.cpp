#include "gui/shell/main_window.h"

#include <QAction>
#include <QCloseEvent>
#include <QMimeData>
#include <QProgressBar>
#include <QTabBar>
#include <QTabWidget>

#include "engine/import/preset.h"
#include "gui/benchmark/benchmark_page.h"
#include "gui/benchmark/kernel_list.h"
#include "gui/compare/compare_page.h"
#include "gui/history/history_page.h"
#include "gui/report/results_view.h"
#include "gui/shell/about.h"
#include "gui/shell/banner.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/task_queue.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

constexpr int progress_steps = 1000;

RunOptions with_ticks(RunOptions options, bool from_memory) {
  if (from_memory) {
    options.selection.presets = remembered_ticks();
  }
  return options;
}

}  // namespace

MainWindow::MainWindow(const RunOptions& options, const std::vector<DeviceInfo>& devices,
                       bool keeps_settings)
    : remembers_ticks_(options.selection.presets.empty() && options.selection.shapes.empty() &&
                       options.settings.device.plug_ins.user_files().empty()),
      keeps_settings_(remembers_ticks_ && keeps_settings),
      benchmark_(new BenchmarkPage(with_ticks(options, remembers_ticks_), devices)),
      history_(new HistoryPage(options.history_path())),
      compare_(new ComparePage(options.history_path())),
      pages_(new QTabWidget),
      status_(make_plain_label("status")),
      progress_(new QProgressBar),
      conductor_(*benchmark_, *compare_) {
  setWindowTitle("opscope");
  setAcceptDrops(true);
  pages_->setDocumentMode(true);
  pages_->addTab(benchmark_, "Benchmark");
  pages_->addTab(history_, "History");
  pages_->addTab(compare_, "Compare");
  banner_ = new Banner;
  benchmark_->take_strip(banner_);
  setCentralWidget(pages_);
  setWindowIcon(application_icon());
  make_file_menu();
  make_run_menu();
  make_view_menu();
  make_toolbar();
  progress_->setRange(0, progress_steps);
  connect_conductor();
  connect_pages();
  layout_.emplace(*this);
  if (remembers_ticks_) {
    layout_->recall();
    benchmark_->recall(keeps_settings_);
  }
  benchmark_->estimate();
}

void MainWindow::connect_pages() {
  connect(pages_, &QTabWidget::currentChanged, this, [this] {
    banner_->hide();
    page().reload();
    update_actions();
  });
  connect(benchmark_, &BenchmarkPage::runnable_changed, this, [this](bool runnable) {
    runnable_ = runnable;
    update_actions();
  });
  connect(benchmark_, &BenchmarkPage::kernels_loaded, banner_, &QWidget::hide);
  connect(history_, &HistoryPage::comparison_wanted, this, &MainWindow::show_comparison);
  for (Page* tab : pages_->findChildren<Page*>()) {
    connect(tab, &Page::report_changed, this, &MainWindow::update_actions);
    connect(tab, &Page::failed, this, &MainWindow::show_error);
    connect(tab, &Page::warned, this, &MainWindow::show_warning);
    connect(tab, &Page::said, status_, &QLabel::setText);
    connect(tab, &Page::run_wanted, &conductor_, &RunConductor::start);
    connect(tab, &Page::turns_wanted, &conductor_, &RunConductor::start_paired);
    connect(&tab->panel(), &ReportPanel::shown, this, &MainWindow::update_actions);
    connect(&tab->panel(), &ReportPanel::neighbours_wanted, this,
            [this] { study_layer(Study::neighbours, true); });
    connect(&tab->panel(), &ReportPanel::algorithms_wanted, this,
            [this] { study_layer(Study::algorithms, true); });
    connect(&tab->panel(), &ReportPanel::retake_wanted, this, [this, tab] {
      history_->ask_to_measure(*tab->panel().shown_run(), request_to_retake);
    });
    connect(&tab->panel(), &ReportPanel::failed, this, &MainWindow::show_error);
    connect(&tab->panel(), &ReportPanel::exported, this, [this](const QString& message) {
      banner_->hide();
      status_->setText(message);
    });
  }
}

void MainWindow::connect_conductor() {
  connect(&conductor_, &RunConductor::began, this, [this](Page* shown_on) {
    remember_work();  // In case the window does not get to close.
    pages_->setCurrentWidget(shown_on);
    banner_->hide();
    progress_->setValue(0);
  });
  connect(&conductor_, &RunConductor::progressed, this,
          [this](double fraction, const QString& status) {
            status_->setText(status);
            progress_->setValue(static_cast<int>(fraction * progress_steps));
          });
  connect(&conductor_, &RunConductor::said, this, [this](const QString& status) {
    status_->setText(status);
    update_actions();
  });
  connect(&conductor_, &RunConductor::warned, this, &MainWindow::show_warning);
  connect(&conductor_, &RunConductor::failed, this, &MainWindow::show_error);
  connect(&conductor_, &RunConductor::left_unsaved, this, [this] { closing_ = false; });
  connect(&conductor_, &RunConductor::comparison_completed, this, [this] {
    const QSignalBlocker unreloaded(pages_);
    pages_->setCurrentWidget(compare_);
  });
  connect(&conductor_, &RunConductor::ended, this, [this] {
    if (pages_->currentWidget() == history_) {
      history_->reload();
    }
    emit run_ended();
    if (closing_) {
      close();
    }
  });
}

ResultsView& MainWindow::results() {
  return pages_->currentWidget() == history_ ? history_->results() : benchmark_->results();
}

void MainWindow::show_history() {
  pages_->setCurrentWidget(history_);
}

Page& MainWindow::page() {
  return *static_cast<Page*>(pages_->currentWidget());
}

void MainWindow::show_comparison(const std::vector<std::int64_t>& ids) {
  pages_->setCurrentWidget(compare_);
  if (!ids.empty()) {
    compare_->pick(ids);
  }
}

void MainWindow::compare_named(const std::vector<std::string>& names) {
  pages_->setCurrentWidget(compare_);
  compare_->pick_named(names);
}

void MainWindow::watch_kernels() {
  benchmark_->kernels().set_watching(true);
}

void MainWindow::update_actions() {
  run_->setEnabled(runnable_ && !running());
  ab_->setEnabled(runnable_ && !running());
  self_test_->setEnabled(!running());
  stop_->setEnabled(running() && !conductor_.is_stopping());
  progress_action_->setVisible(running());
  for (Page* tab : std::initializer_list<Page*>{benchmark_, history_, compare_}) {
    tab->set_busy(running());
    tab->panel().set_busy(running());
  }
  for (QAction* action : studies_) {
    action->setEnabled(!running() && benchmark_->has_device());
  }
  for (QAction* action : for_reports_) {
    action->setEnabled(page().panel().has_report());
  }
}

void MainWindow::finish_work() {
  for (Page* tab : std::initializer_list<Page*>{benchmark_, history_, compare_}) {
    tab->finish_work();
  }
}

void MainWindow::remember_work() const {
  if (remembers_ticks_) {
    benchmark_->remember(keeps_settings_);
  }
}

/// Without a selected result, the neighbours are those of the costliest, and other studies are of
/// all that is ticked.
void MainWindow::study_layer(Study kind, bool takes_the_offer) {
  const ReportPanel& panel = results().panel();
  if (!running()) {
    benchmark_->study(
        kind,
        takes_the_offer || panel.selected_case() ? panel.cases_to_study() : std::vector<Case>(),
        panel.shown_run());
  }
}

void MainWindow::show_warning(const QString& message) {
  page().take_strip(banner_);
  banner_->show_message(message, Banner::Kind::warning);
}

void MainWindow::show_error(const QString& message) {
  page().take_strip(banner_);
  banner_->show_message(message, Banner::Kind::error);
  emit error_shown(message);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (event->mimeData()->hasUrls() || event->mimeData()->hasText()) {
    event->acceptProposedAction();
  }
}

void MainWindow::dropEvent(QDropEvent* event) {
  // The program that it comes from waits until this returns, so the preview opens afterwards.
  const auto dropped = std::make_shared<QMimeData>();
  dropped->setText(event->mimeData()->text());
  dropped->setUrls(event->mimeData()->urls());
  pages_->setCurrentWidget(benchmark_);
  call_later(this, [this, dropped] { benchmark_->take(*dropped); });
  event->acceptProposedAction();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (running()) {
    closing_ = true;
    conductor_.stop();
    event->ignore();
    return;
  }
  remember_work();
  if (remembers_ticks_) {
    layout_->remember();
  }
  event->accept();
}

}  // namespace opscope::gui
