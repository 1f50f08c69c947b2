#pragma once

#include <QDialog>
#include <vector>

#include "engine/model/set_up/device_info.h"
#include "gui/widgets/task_queue.h"

class QLineEdit;
class QPlainTextEdit;
class QProgressBar;
class QPushButton;

namespace opscope::gui {

/// Asks for a server, connects to it, and offers to copy opscope there if need be. It is accepted
/// once the server has listed its devices. Closing it ends the attempt.
class ServerDialog : public QDialog {
  Q_OBJECT

 public:
  /// Given a `host`, it connects at once.
  ServerDialog(QWidget* parent, const std::string& host);

  std::string host() const;
  /// With the default options.
  const std::vector<DeviceInfo>& devices() const { return devices_; }
  void done(int result) override;

 private:
  enum class Step : std::uint8_t { asking, working, offering_a_copy };

  void reach(bool copies_first);
  void show_step(Step step, const QString& message);

  std::vector<DeviceInfo> devices_;
  QLineEdit* host_;
  QPlainTextEdit* message_;
  QProgressBar* activity_;
  QPushButton* connect_;
  QPushButton* copy_;
  TaskQueue tasks_;
};

}  // namespace opscope::gui
