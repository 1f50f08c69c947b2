#pragma once

#include <QTimer>
#include <map>
#include <vector>

#include "engine/app/options.h"
#include "gui/widgets/task_queue.h"

class QComboBox;
class QFormLayout;
class QPushButton;

namespace opscope::gui {

class DeviceNote;
class WorkerFields;

/// What a list of devices calls this one.
std::string row_text(const DeviceInfo& device);

/// The rows in which a device of this machine or of a server is chosen. It lists the chosen
/// machine's devices, off the window's thread, whenever they are not known for the workers' fields.
class DeviceChooser : public QObject {
  Q_OBJECT

 public:
  /// `listed` are the devices of the machine in `options`, if the caller has them already.
  DeviceChooser(QFormLayout& form, WorkerFields& fields, const RunOptions& options,
                std::vector<DeviceInfo> listed, QObject* parent);

  /// Throws an InputError that says why there is none now.
  const DeviceInfo& device() const;
  /// Null in place of that error.
  const DeviceInfo* device_if_any() const;
  /// "Connecting to HOST…" or the like. Empty unless devices are being listed.
  QString waiting_for() const;
  /// Of every machine that has been listed.
  std::vector<DeviceInfo> known_devices() const;

 signals:
  void changed();

 private:
  struct Listing {
    DeviceOptions options;
    std::vector<DeviceInfo> devices;  ///< Empty for a machine that has not answered yet.
  };

  void list_this_machine(const DeviceOptions& options);
  void choose_row(int row);
  void ask_for_server(const std::string& suggested);
  void remove_server();
  /// Drops a listing that is under way, and plans one if the last does not suit the fields.
  void refresh();
  void start_listing();
  void end_listing(const QString& failure);
  void fill_list();
  void show_state();

  WorkerFields* fields_;
  std::map<std::string, Listing> machines_;  ///< By host, so that this machine comes first.
  std::string host_;
  std::string device_id_;  ///< Empty for the machine's default.
  bool is_listing_ = false;
  QString failure_;
  QComboBox* list_;
  QPushButton* reconnect_;
  QWidget* server_buttons_;
  DeviceNote* note_;
  QTimer typing_;
  TaskQueue tasks_;
};

}  // namespace opscope::gui
