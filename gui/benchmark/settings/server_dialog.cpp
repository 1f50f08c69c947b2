#include "gui/benchmark/settings/server_dialog.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QPushButton>

#include "engine/supervisor/machines.h"
#include "engine/supervisor/servers/ssh.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

constexpr const char* how_it_connects =
    "opscope connects with your own ssh, and so with its config, keys and jump hosts. It opens no "
    "port and stores no secret.";

}  // namespace

ServerDialog::ServerDialog(QWidget* parent, const std::string& host)
    : QDialog(parent),
      host_(make_line_edit("host", "[USER@]NAME", to_qt(host))),
      message_(make_read_only_text("server_message", "State of the connection")),
      activity_(new QProgressBar),
      connect_(make_button("connect", "C&onnect", this, [this] { reach(false); })),
      copy_(make_button("deploy", "Co&py opscope there", this, [this] { reach(true); })) {
  setWindowTitle("Add server");
  resize(500, 240);
  message_->setFrameShape(QFrame::NoFrame);
  message_->viewport()->setAutoFillBackground(false);
  activity_->setRange(0, 0);
  activity_->setAccessibleName("Waiting for the server");
  auto* const buttons = make_dialog_buttons(this, QDialogButtonBox::Cancel);
  buttons->addButton(connect_, QDialogButtonBox::AcceptRole);
  buttons->addButton(copy_, QDialogButtonBox::AcceptRole);

  auto* const form = new QFormLayout;
  form->addRow(make_buddy("&Server", host_), host_);
  setLayout(make_column({form, {message_, 1}, activity_, buttons}));

  connect(host_, &QLineEdit::textChanged, this, [this] {
    tasks_.cancel();
    show_step(Step::asking, how_it_connects);
  });
  connect(&tasks_, &TaskQueue::failed, this,
          [this](const QString& cause) { show_step(Step::asking, cause); });
  show_step(Step::asking, how_it_connects);
  if (!host.empty()) {
    reach(false);
  }
}

std::string ServerDialog::host() const {
  return host_->text().trimmed().toStdString();
}

void ServerDialog::done(int result) {
  tasks_.cancel();
  QDialog::done(result);
}

void ServerDialog::reach(bool copies_first) {
  show_step(Step::working,
            (copies_first ? "Copying opscope to " : "Connecting to ") + to_qt(host()) + "…");
  tasks_.add([this, name = host(),
              copies_first](const std::stop_token& stop) -> TaskQueue::Completion {
    require_host_name(name);
    if (copies_first) {
      deploy(name, stop);
    }
    try {
      return [this, listed = list_devices(name, {}, stop)] {
        devices_ = listed;
        accept();
      };
    } catch (const NotDeployed& error) {
      return [this, has = to_qt(error.finding())] {
        show_step(Step::offering_a_copy,
                  has +
                      ".\n\nThis opscope can be copied into your cache there, which is usually "
                      "~/.cache/opscope. That needs no root, compiler or network on the server.");
      };
    }
  });
}

void ServerDialog::show_step(Step step, const QString& message) {
  const bool offers_a_copy = step == Step::offering_a_copy;
  message_->setPlainText(message);
  activity_->setVisible(step == Step::working);
  host_->setFocus();  // From a button that is about to go, it would pass to Cancel.
  connect_->setEnabled(step == Step::asking && !host().empty());
  connect_->setVisible(!offers_a_copy);
  copy_->setVisible(offers_a_copy);
  (offers_a_copy ? copy_ : connect_)->setDefault(true);
}

}  // namespace opscope::gui
