#include "gui/views/main_window.h"

#include <QAction>
#include <QCloseEvent>
#include <QMimeData>
#include <QProgressBar>
#include <QTabBar>
#include <QTabWidget>
#include <QVBoxLayout>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/import/preset.h"
#include "engine/model/labels.h"
#include "gui/text.h"
#include "gui/views/about.h"
#include "gui/views/banner.h"
#include "gui/views/benchmark_page.h"
#include "gui/views/compare_page.h"
#include "gui/views/history_page.h"
#include "gui/views/kernel_list.h"
#include "gui/views/results_view.h"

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
    : remembers_ticks_(options.selection.presets.empty() && options.selection.shapes.empty()),
      keeps_settings_(remembers_ticks_ && keeps_settings),
      benchmark_(new BenchmarkPage(with_ticks(options, remembers_ticks_), devices)),
      history_(new HistoryPage(options.history_path())),
      compare_(new ComparePage(options.history_path())),
      pages_(new QTabWidget),
      status_(make_plain_label("status")),
      progress_(new QProgressBar) {
  setWindowTitle("opscope");
  setAcceptDrops(true);
  pages_->setDocumentMode(true);
  pages_->addTab(benchmark_, "Benchmark");
  pages_->addTab(history_, "History");
  pages_->addTab(compare_, "Compare");
  auto* const centre = new QWidget;
  auto* const layout = new QVBoxLayout(centre);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(pages_);
  banner_ = new Banner(centre, pages_->tabBar()->sizeHint().width() + 30);
  setCentralWidget(centre);
  setWindowIcon(application_icon());
  make_file_menu();
  make_run_menu();
  make_view_menu();
  make_toolbar();
  progress_->setRange(0, progress_steps);
  connect_worker();
  connect_sides();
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
  connect(benchmark_, &BenchmarkPage::watched_kernel_saved, this, [this] {
    if (running() && is_plain_run_) {
      stop_run();
    }
  });
  connect(benchmark_, &BenchmarkPage::rerun_wanted, this, &MainWindow::start_run);
  connect(history_, &HistoryPage::comparison_wanted, this, &MainWindow::show_comparison);
  for (Page* own : pages_->findChildren<Page*>()) {
    connect(own, &Page::report_changed, this, &MainWindow::update_actions);
    connect(own, &Page::failed, this, &MainWindow::show_error);
    connect(own, &Page::warned, this, &MainWindow::show_warning);
    connect(own, &Page::said, status_, &QLabel::setText);
    connect(own, &Page::run_wanted, this, &MainWindow::start);
    connect(own, &Page::turns_wanted, this, &MainWindow::start_paired);
    connect(&own->panel(), &ReportPanel::shown, this, &MainWindow::update_actions);
    connect(&own->panel(), &ReportPanel::neighbours_wanted, this,
            [this] { study_layer(Study::neighbours); });
    connect(&own->panel(), &ReportPanel::failed, this, &MainWindow::show_error);
    connect(&own->panel(), &ReportPanel::exported, this, [this](const QString& message) {
      banner_->hide();
      status_->setText(message);
    });
  }
}

void MainWindow::connect_worker() {
  ResultsView* const view = &benchmark_->results();
  connect(&worker_, &RunWorker::started, view, &ResultsView::begin_run);
  connect(&worker_, &RunWorker::measured, view, &ResultsView::set_result);
  connect(&worker_, &RunWorker::progressed, this, [this, view](const Progress& progress) {
    show_progress(progress, "Round", to_qt(view->run()->cases[progress.position].name));
  });
  connect(&worker_, &RunWorker::warned, this, &MainWindow::show_warning);
  connect(&worker_, &RunWorker::finished, this, [this, view](const RecordedRun& recorded) {
    const RunInfo& info = recorded.run.info;
    view->set_info(info);
    const bool was_for_comparison = compare_->take_repetition(recorded.run);
    if (!show_trouble(recorded) && was_for_comparison) {
      const QSignalBlocker unreloaded(pages_);
      pages_->setCurrentWidget(compare_);
    }
    end_run(to_qt(run_title(info) + ' ' + std::string(name_of(info.state)) + ": " +
                  status_counts(recorded.run)));
  });
  connect(&worker_, &RunWorker::failed, this, [this](const QString& message) {
    show_error(message);
    end_run("The run did not start");
  });
  connect(&worker_, &RunWorker::cancelled, this,
          [this] { end_run("Stopped before the run began"); });
}

void MainWindow::connect_sides() {
  connect(
      &worker_, &RunWorker::sides_started, this,
      [this](const Sides<Run>& runs, std::size_t left_out) {
        compare_->begin_sides(runs);
        if (left_out > 0) {
          show_warning(to_qt("left out: " + counted(left_out, "case") + " that only one side has"));
        }
      });
  connect(&worker_, &RunWorker::side_measured, compare_, &ComparePage::set_side_result);
  connect(&worker_, &RunWorker::sides_progressed, this,
          [this](const Progress& progress, const QString& name) {
            show_progress(progress, "Pair", name);
          });
  connect(&worker_, &RunWorker::sides_finished, this, [this](const Sides<RecordedRun>& recorded) {
    const auto& [a, b] = recorded;
    compare_->end_sides({a.run, b.run});
    show_trouble(a.save_error.empty() ? b : a);
    end_run(QString("Runs %1 and %2 %3")
                .arg(a.run.info.id)
                .arg(b.run.info.id)
                .arg(to_qt(name_of(b.run.info.state))));
  });
}

void MainWindow::show_progress(const Progress& progress, const char* step,
                               const QString& case_name) {
  progress_->setValue(static_cast<int>(progress.fraction * progress_steps));
  if (!stopping_) {
    status_->setText(QString("%1 left. %2 %3 of %4")
                         .arg(to_qt(format_duration(progress.seconds_left)), step,
                              QString::number(progress.round), case_name));
  }
}

bool MainWindow::show_trouble(const RecordedRun& recorded) {
  if (!recorded.save_error.empty()) {
    closing_ = false;
    show_error(to_qt(recorded.save_error) +
               ". The results are still here: export them to keep them.");
  } else if (!recorded.interruption.empty()) {
    show_error(to_qt(recorded.interruption));
  }
  return !recorded.save_error.empty() || !recorded.interruption.empty();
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

void MainWindow::start_run() {
  if (const RequestMaker make_request = running() ? RequestMaker() : benchmark_->request_maker()) {
    start(make_request);
    is_plain_run_ = true;
  }
}

void MainWindow::watch_kernels() {
  benchmark_->kernels().set_watching(true);
}

void MainWindow::start(const RequestMaker& make_request) {
  worker_.start(make_request);
  show_preparing(*benchmark_);
}

void MainWindow::start_paired(const PairedRequestMaker& make_request) {
  worker_.start_paired(make_request);
  show_preparing(*compare_);
}

void MainWindow::show_preparing(Page& shown) {
  remember_work();  // In case the window does not get to close.
  pages_->setCurrentWidget(&shown);
  banner_->hide();
  stopping_ = is_plain_run_ = false;
  progress_->setValue(0);
  status_->setText("Preparing…");
  update_actions();
}

void MainWindow::stop_run() {
  stopping_ = true;
  worker_.stop();
  status_->setText("Stopping…");
  update_actions();
}

void MainWindow::end_run(const QString& status) {
  compare_->await_nothing();
  status_->setText(status);
  update_actions();
  if (pages_->currentWidget() == history_) {
    history_->reload();
  }
  emit run_ended();
  if (closing_) {
    close();
  }
}

void MainWindow::update_actions() {
  run_->setEnabled(runnable_ && !running());
  ab_->setEnabled(runnable_ && !running());
  self_test_->setEnabled(!running());
  stop_->setEnabled(running() && !stopping_);
  progress_action_->setVisible(running());
  for (Page* own : std::initializer_list<Page*>{benchmark_, history_, compare_}) {
    own->set_busy(running());
  }
  for (QAction* action : studies_) {
    action->setEnabled(!running());
  }
  for (QAction* action : for_reports_) {
    action->setEnabled(page().panel().has_report());
  }
}

void MainWindow::finish_work() {
  benchmark_->finish_estimate();
  for (Page* own : std::initializer_list<Page*>{benchmark_, history_, compare_}) {
    own->panel().finish();
  }
}

void MainWindow::remember_work() const {
  if (remembers_ticks_) {
    benchmark_->remember(keeps_settings_);
  }
}

/// Without a selected result, the neighbours are those of the costliest, and other studies are of
/// all that is ticked.
void MainWindow::study_layer(Study kind) {
  const ReportPanel& panel = results().panel();
  if (!running()) {
    benchmark_->study(
        kind, kind == Study::neighbours || panel.selected_case() ? panel.case_to_study() : nullptr,
        panel.shown_run());
  }
}

void MainWindow::show_warning(const QString& message) {
  banner_->show_message(message, Banner::Kind::warning);
}

void MainWindow::show_error(const QString& message) {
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
  QMetaObject::invokeMethod(
      this, [this, dropped] { benchmark_->take(*dropped); }, Qt::QueuedConnection);
  event->acceptProposedAction();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (running()) {
    closing_ = true;
    stop_run();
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
