#include "gui/benchmark/device_note.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QProgressDialog>
#include <QPushButton>

#include "engine/base/names.h"
#include "engine/model/set_up/cuda_fetcher.h"
#include "engine/report/listings/device_notes.h"
#include "engine/supervisor/process/program_output.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

DeviceNote::DeviceNote()
    : text_(make_read_only_text("device_note", "What the devices lack")),
      copy_(make_button("copy_commands", "Copy the commands", this,
                        [this] { QGuiApplication::clipboard()->setText(commands_); })),
      fetch_(
          make_button("fetch_libraries", "Fetch NVIDIA's libraries…", this, &DeviceNote::fetch)) {
  // It scrolls and breaks long paths, so that it cannot widen the form or crowd out the presets.
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  text_->setStyleSheet("QPlainTextEdit { background: #fff4ce; color: black }");
  text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  text_->setMaximumHeight(14 * fontMetrics().lineSpacing());
  set_layout(this, make_column({text_, fetch_, copy_}));
}

void DeviceNote::fetch() {
  if (!confirm(this, "Fetch",
               "This downloads cuDNN, cuBLAS and NVRTC for CUDA 12 from conda-forge into your data "
               "folder. That is about 1 GB, and needs 4 GB of room. They come under NVIDIA's "
               "licences.")) {
    return;
  }
  text_->setPlainText(note_);
  QProgressDialog progress("Fetching about 1 GB of NVIDIA's libraries…", "Stop", 0, 0, this);
  progress.setWindowTitle("Fetch");
  bool has_failed = false;
  connect(&tasks_, &TaskQueue::failed, &progress, [&](const QString& cause) {
    text_->setPlainText("NVIDIA's libraries could not be fetched. " + cause + "\n\n" + note_);
    has_failed = true;
    progress.reject();
  });
  tasks_.add([&progress, command = fetch_command_](const std::stop_token& stop) {
    if (const ProgramOutput output = output_of({"/bin/sh", "-c", command}, stop);
        output.status != 0) {
      throw InputError(printable(output.complaints));
    }
    return [&progress] { progress.accept(); };
  });
  const bool has_ended = progress.exec() == QDialog::Accepted;
  tasks_.cancel();
  if (has_ended) {
    emit fetched();
  } else if (!has_failed) {
    text_->setPlainText(
        "Stopped. What has arrived is kept for the next try. To delete it, run:\n  " +
        to_qt(fetch_command_) + " --remove\n\n" + note_);
  }
}

void DeviceNote::describe(std::vector<DeviceInfo> devices) {
  if (!expects_gpu(devices)) {
    std::erase_if(devices, [](const DeviceInfo& device) { return device.id != "cpu"; });
  }
  const std::string lacks = lacks_note(devices);
  setVisible(!lacks.empty());
  if (lacks.empty()) {
    return;
  }
  const std::string fallback = fallback_note(devices);
  const std::string& host = devices.front().host;
  note_ = to_qt((host.empty() ? "" : "On " + host + ":\n") + (fallback.empty() ? lacks : fallback));
  text_->setPlainText(note_);
  const std::vector<std::string> commands = commands_for(devices);
  commands_ = to_qt(join(commands, "\n"));
  copy_->setToolTip(as_tooltip(commands_));
  const auto fetcher = std::ranges::find_if(commands, [&](const std::string& command) {
    return host.empty() && command.ends_with(cuda_fetcher);
  });
  fetch_command_ = fetcher == commands.end() ? "" : *fetcher;
  fetch_->setVisible(!fetch_command_.empty());
  copy_->setVisible(commands.size() > (fetch_command_.empty() ? 0 : 1));
}

}  // namespace opscope::gui
