#include "gui/benchmark/device_note.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QVBoxLayout>

#include "engine/base/names.h"
#include "engine/report/listings/device_notes.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

DeviceNote::DeviceNote() : text_(new QPlainTextEdit), copy_(new QPushButton("Copy the commands")) {
  // It scrolls and breaks long paths, so that it cannot widen the form or crowd out the presets.
  text_->setObjectName("device_note");
  text_->setAccessibleName("What the devices lack");
  text_->setReadOnly(true);
  text_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  text_->setTabChangesFocus(true);
  text_->setStyleSheet("QPlainTextEdit { background: #fff4ce; color: black }");
  text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  text_->setMaximumHeight(14 * fontMetrics().lineSpacing());
  copy_->setObjectName("copy_commands");
  connect(copy_, &QPushButton::clicked, this,
          [this] { QGuiApplication::clipboard()->setText(commands_); });
  auto* const layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(text_);
  layout->addWidget(copy_);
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
