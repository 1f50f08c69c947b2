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
class KernelList;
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
  /// The same, but it first reads and builds the kernels again. Empty likewise.
  RequestMaker request_maker();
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

  void ask_for_kernel();
  void ask_for_new_kernel();
  KernelList& kernels() { return *kernels_; }

 signals:
  void runnable_changed(bool runnable);
  /// A kernel that is watched has been saved, so a run of its earlier state is of no more use.
  void watched_kernel_saved();
  /// It has then been built and loaded.
  void rerun_wanted();
  void kernels_loaded();

 private:
  void preview(ImportDialog& dialog);
  void add_kernel(const QString& file);
  void take_saved_kernels();
  void follow_listing();
  void verify_kernels();
  AbChoice suggested_sides(const RunRequest& base) const;

  PresetTree* tree_;
  KernelList* kernels_;
  SettingsForm* form_;
  QLabel* estimate_;
  ResultsView* results_;
  QTimer estimate_timer_;
  bool busy_ = false;
  bool has_unread_save_ = false;
  /// What has made the devices be listed again.
  enum class Awaited : std::uint8_t {
    nothing,
    new_kernel,
    saved_kernel
  } awaited_ = Awaited::nothing;
  /// The last A/B comparison, by the server and the device that were chosen here.
  std::map<std::pair<std::string, std::string>, AbChoice> last_sides_;
};

}  // namespace opscope::gui
