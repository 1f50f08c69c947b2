#pragma once

#include <QSplitter>

#include "gui/shell/run_worker.h"

namespace opscope::gui {

class ReportPanel;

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
  /// Whether a run is going on.
  virtual void set_busy(bool busy) = 0;

 signals:
  void report_changed();
  void failed(const QString& message);
  void warned(const QString& message);
  void said(const QString& status);
  void run_wanted(const opscope::gui::RequestMaker& make_request);
  void turns_wanted(const opscope::gui::PairedRequestMaker& make_request);
};

}  // namespace opscope::gui
