#pragma once

#include <QSplitter>

#include "engine/app/recorder.h"
#include "engine/base/errors.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {

class ReportPanel;

/// Called on the run's thread, since it may have to list many cases, or ask a server for its
/// devices.
using RequestMaker = std::function<RunRequest(const std::stop_token&)>;
using PairedRequestMaker = std::function<PairedRequest(const std::stop_token&)>;

/// One of the window's tabs.
class Page : public QSplitter {
  Q_OBJECT

 public:
  explicit Page(Qt::Orientation orientation) : QSplitter(orientation) {
    setContentsMargins(6, 6, 6, 6);
    setChildrenCollapsible(false);
  }

  virtual ReportPanel& panel() = 0;
  /// When it comes to the front, and after a run while it is there.
  virtual void reload() {}
  /// Waits until it shows all that was asked of it. For a script or a test.
  virtual void finish_work() = 0;
  /// At the foot of its second pane, where it covers nothing and moves no setting.
  void take_strip(QWidget* strip) { widget(1)->layout()->addWidget(strip); }
  /// Whether a run is going on.
  virtual void set_busy(bool busy) = 0;

 signals:
  void report_changed();
  void failed(const QString& message);
  void warned(const QString& message);
  void said(const QString& status);
  void run_wanted(const opscope::gui::RequestMaker& make_request);
  void turns_wanted(const opscope::gui::PairedRequestMaker& make_request);

 protected:
  /// The second takes any room that the window gains.
  void set_panes(QWidget* first, QWidget* second, const QList<int>& sizes) {
    addWidget(first);
    addWidget(make_pane(make_column({{second, 1}}, 2)));
    setStretchFactor(1, 1);
    setSizes(sizes);
  }

  /// Emits `failed` if it throws an InputError.
  void attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (const InputError& error) {
      emit failed(error.what());
    }
  }
};

}  // namespace opscope::gui
