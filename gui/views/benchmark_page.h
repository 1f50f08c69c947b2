#pragma once

#include <QTimer>
#include <optional>

#include "engine/app/options.h"
#include "gui/views/ab_dialog.h"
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
  /// Asks for two set-ups, and then for their comparison on what is ticked.
  void ask_for_sides();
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
  AbChoice suggested_sides(const RunRequest& base) const;

  PresetTree* tree_;
  SettingsForm* form_;
  QLabel* estimate_;
  ResultsView* results_;
  QTimer estimate_timer_;
  /// The last A/B comparison, by the server and the device that were chosen here.
  std::map<std::pair<std::string, std::string>, AbChoice> last_sides_;
};

}  // namespace opscope::gui
