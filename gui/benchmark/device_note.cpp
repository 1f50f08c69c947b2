#include "gui/benchmark/device_note.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>

#include "engine/base/names.h"
#include "engine/report/listings/device_notes.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

DeviceNote::DeviceNote()
    : text_(make_read_only_text("device_note", "What the devices lack")),
      copy_(make_button("copy_commands", "Copy the commands", this,
                        [this] { QGuiApplication::clipboard()->setText(commands_); })) {
  // It scrolls and breaks long paths, so that it cannot widen the form or crowd out the presets.
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  text_->setStyleSheet("QPlainTextEdit { background: #fff4ce; color: black }");
  text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  text_->setMaximumHeight(14 * fontMetrics().lineSpacing());
  set_layout(this, make_column({text_, copy_}));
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
  text_->setPlainText(
      to_qt((host.empty() ? "" : "On " + host + ":\n") + (fallback.empty() ? lacks : fallback)));
  const std::vector<std::string> commands = commands_for(devices);
  commands_ = to_qt(join(commands, "\n"));
  copy_->setToolTip(as_tooltip(commands_));
  copy_->setVisible(!commands.empty());
}

}  // namespace opscope::gui
