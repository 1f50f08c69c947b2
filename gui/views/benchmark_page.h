#pragma once

#include <QTimer>
#include <optional>

#include "engine/app/options.h"
#include "gui/views/page.h"

class QLabel;
class QMimeData;

namespace opscope::gui {

class ImportDialog;
class PresetTree;
class ResultsView;
class SettingsForm;

/// What to run on the left, and its results on the right.
class BenchmarkPage : public Page {
  Q_OBJECT

 public:
  enum class Study : std::uint8_t { algorithms, configurations, fills };

  /// `devices` are those of the machine in `options`, or empty if they are still to be listed.
  BenchmarkPage(const RunOptions& options, const std::vector<DeviceInfo>& devices);

  /// What Run would do now. Empty if the page says instead why it cannot.
  std::optional<RunRequest> request();
  /// Asks for a run that studies `layer`, or without one all that is ticked.
  void study(Study kind, const Case* layer);
  Selection ticked() const;
  std::vector<DeviceInfo> known_devices() const;
  ResultsView& results() { return *results_; }
  ReportPanel& panel() override;
  void set_busy(bool busy) override;

  // Each shows the shapes before they are added to the tree.
  void ask_and_open();
  void open(const QStringList& files);
  /// Files or text, from the clipboard or a drop.
  void take(const QMimeData& offered);
  void ask_for_shape();
  void ask_and_save_preset();

 signals:
  void runnable_changed(bool runnable);

 private:
  void preview(ImportDialog& dialog);

  PresetTree* tree_;
  SettingsForm* form_;
  QLabel* estimate_;
  ResultsView* results_;
  QTimer estimate_timer_;
};

}  // namespace opscope::gui
