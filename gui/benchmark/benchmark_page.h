#pragma once

#include <QTimer>
#include <optional>
#include <set>

#include "engine/app/options.h"
#include "gui/benchmark/ab_dialog.h"
#include "gui/benchmark/run_plan.h"
#include "gui/shell/page.h"
#include "gui/widgets/task_queue.h"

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
  /// `devices` are those of the machine in `options`, or empty if they are still to be listed.
  BenchmarkPage(const RunOptions& options, const std::vector<DeviceInfo>& devices);

  /// Has the page say what Run would do now, or why it cannot.
  void estimate();

  /// It first reads and builds the kernels again. Empty if the settings are not valid.
  RequestMaker request_maker();
  /// Asks for a run that studies `layers`, or without any all that is ticked. It warns if they
  /// are of a `shown` run from another device.
  void study(Study kind, std::span<const Case> layers, const RunInfo* shown);
  /// Asks for two set-ups, and then for their comparison on what is ticked.
  void ask_for_sides();
  void test_this_gpu();
  Selection ticked() const;
  std::vector<DeviceInfo> known_devices() const;
  /// Whether the chosen device is listed, and has loaded the kernels.
  bool has_device() const;
  ResultsView& results() { return *results_; }
  KernelList& kernels() { return *kernels_; }
  ReportPanel& panel() override;
  void finish_work() override;
  void set_busy(bool busy) override;

  // The shapes, models and ticks, and if asked also the kernels and the settings.
  void remember(bool with_settings);
  void recall(bool with_settings);
  void reset_settings();

  // These are in benchmark_page_inputs.cpp. Shapes are shown before they are added to the tree.
  void ask_and_open();
  void open(const QStringList& files);
  /// Files or text, from the clipboard or a drop.
  void take(const QMimeData& offered);
  void ask_for_shape();
  void ask_and_save_preset();
  void ask_for_kernel();
  void ask_for_new_kernel();
  void ask_for_new_operator();

 signals:
  void runnable_changed(bool runnable);
  /// A kernel that is watched has been saved, so a run of its earlier state is of no more use.
  void watched_kernel_saved();
  /// It has then been built and loaded.
  void rerun_wanted();
  void kernels_loaded();

 private:
  QWidget* make_estimate_area();
  /// What is ticked, or else the latest kernel's example shapes. Throws an InputError.
  Selection to_run() const;
  /// Empty if the page says instead why there is none.
  std::optional<RunPlan> plan();
  void show_estimate(const QString& text, bool is_runnable);
  AbChoice suggested_sides(const RunRequest& base) const;

  // These are in benchmark_page_inputs.cpp.
  /// Returns whether it was added. Unless it `joins` what is ticked, it becomes the thing to run.
  bool preview(ImportDialog& dialog, bool joins);
  void clear_leftover_batch();
  /// Only the typed shapes that it takes stay ticked.
  void turn_to_newest_kernel(const DeviceInfo& device);
  void add_kernel(const QString& file, bool joins = false);
  void take_saved_kernels();
  void offer_verify();
  void follow_listing();
  void verify_kernels();

  PresetTree* tree_;
  KernelList* kernels_;
  SettingsForm* form_;
  QLabel* estimate_;
  ResultsView* results_;
  QTimer estimate_timer_;
  bool busy_ = false;
  bool has_unread_save_ = false;
  /// What has made the devices be listed again.
  /// A new kernel that has failed to load is awaited as a mended one, without more complaints.
  enum class Awaited : std::uint8_t { nothing, new_kernel, mended_kernel, saved_kernel };
  Awaited awaited_ = Awaited::nothing;
  /// The last A/B comparison, by the server and the device that were chosen here.
  std::map<std::pair<std::string, std::string>, AbChoice> last_sides_;
  std::set<std::string> known_entries_;  ///< The names of all that the tree has had.
  TaskQueue estimates_;
};

}  // namespace opscope::gui
