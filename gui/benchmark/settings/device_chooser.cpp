#include "gui/benchmark/settings/device_chooser.h"

#include <QComboBox>
#include <QPushButton>
#include <QStandardItemModel>

#include "engine/supervisor/machines.h"
#include "gui/benchmark/device_note.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/benchmark/settings/server_dialog.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/shell/remembered.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// What a row of the list stands for: the host and the device's id.
QVariant row_key(const std::string& host, const std::string& id) {
  return QStringList{to_qt(host), to_qt(id)};
}

bool give_the_same_devices(const DeviceOptions& a, const DeviceOptions& b) {
  return a.isa == b.isa && a.onednn == b.onednn && a.environment == b.environment &&
         a.plug_ins == b.plug_ins;
}

}  // namespace

std::string row_text(const DeviceInfo& device) {
  return (device.host.empty() ? "" : device.host + " · ") +
         (device.usable() ? device.id + ": " + device.name : "No GPU: " + device.unavailable);
}

DeviceChooser::DeviceChooser(QFormLayout& form, WorkerFields& fields, const RunOptions& options,
                             std::vector<DeviceInfo> listed, QObject* parent)
    : QObject(parent),
      fields_(&fields),
      host_(options.host),
      device_id_(options.device),
      list_(named("device", new QComboBox)),
      reconnect_(make_button(
          "reconnect", "Connect…", this, [this] { ask_for_server(host_); },
          "Try again, and copy opscope there if need be")),
      server_buttons_(make_pane(make_row(
          {reconnect_,
           make_button("remove_server", "Remove server", this, &DeviceChooser::remove_server,
                       "Take it off this list. Its runs stay in the history")}))),
      note_(new DeviceNote) {
  list_->setPlaceholderText("Choose one");
  add_setting(form, "Device", "&Device", list_, "Where to run");
  form.addRow(server_buttons_);
  form.addRow(note_);
  for (const std::string& server : remembered_servers()) {
    machines_.try_emplace(server);
  }
  machines_[host_] = {options.settings.device, std::move(listed)};
  if (machines_[""].devices.empty()) {
    list_this_machine(host_.empty() ? options.settings.device : DeviceOptions());
  }
  call_after_pause(typing_, 400, this, &DeviceChooser::start_listing);
  connect(&tasks_, &TaskQueue::failed, this, &DeviceChooser::end_listing);
  connect(fields_, &WorkerFields::changed, this, &DeviceChooser::refresh);
  connect(note_, &DeviceNote::fetched, this, [this] {
    machines_[""] = {};
    device_id_.clear();
    refresh();
  });
  connect(list_, &QComboBox::currentIndexChanged, this, &DeviceChooser::choose_row);
  refresh();
}

void DeviceChooser::list_this_machine(const DeviceOptions& options) {
  try {
    machines_[""] = {options, list_devices("", options)};
  } catch (const InputError&) {
    machines_[""] = {};  // Choosing it tries again, and shows the cause.
  }
}

const DeviceInfo& DeviceChooser::device() const {
  if (is_listing_) {
    throw InputError("the devices are still being listed");
  }
  if (!failure_.isEmpty()) {
    throw InputError(failure_.toStdString());
  }
  const Listing& listing = machines_.at(host_);
  const DeviceInfo& chosen = pick_device(listing.devices, device_id_);
  require_plug_ins(chosen, listing.options.plug_ins);
  return chosen;
}

const DeviceInfo* DeviceChooser::device_if_any() const {
  try {
    return &device();
  } catch (const InputError&) {
    return nullptr;
  }
}

QString DeviceChooser::waiting_for() const {
  if (!is_listing_) {
    return {};
  }
  return host_.empty() ? "Listing the devices, and loading any kernels…"
                       : "Connecting to " + to_qt(host_) + "…";
}

std::vector<DeviceInfo> DeviceChooser::known_devices() const {
  std::vector<DeviceInfo> all;
  for (const auto& [host, listing] : machines_) {
    all.insert(all.end(), listing.devices.begin(), listing.devices.end());
  }
  return all;
}

void DeviceChooser::choose_row(int row) {
  const QStringList key = list_->itemData(row).toStringList();
  if (key.empty()) {
    fill_list();  // The choice stays as it was unless a server is added.
    QTimer::singleShot(0, this, [this] { ask_for_server(""); });
    return;
  }
  host_ = key[0].toStdString();
  device_id_ = key[1].toStdString();
  refresh();
}

void DeviceChooser::ask_for_server(const std::string& suggested) {
  ServerDialog dialog(list_->window(), suggested);
  if (dialog.exec() == QDialog::Accepted) {
    host_ = dialog.host();
    device_id_.clear();
    machines_[host_] = {{}, dialog.devices()};
    remember_server(host_);
    refresh();
  }
}

void DeviceChooser::remove_server() {
  forget_server(host_);
  machines_.erase(std::exchange(host_, ""));
  device_id_.clear();
  list_->setFocus();
  refresh();
}

void DeviceChooser::refresh() {
  tasks_.cancel();
  typing_.stop();
  failure_.clear();
  try {
    const Listing& last = machines_.at(host_);
    const DeviceOptions wanted = fields_->options_for(host_);
    is_listing_ = last.devices.empty() || !give_the_same_devices(last.options, wanted);
  } catch (const InputError& error) {
    end_listing(to_qt(error.what()));
    return;
  }
  if (is_listing_) {
    typing_.start();
  }
  show_state();
}

void DeviceChooser::start_listing() {
  tasks_.add(
      [this, host = host_, options = fields_->options_for(host_)](const std::stop_token& stop) {
        try {
          return [this, host, listing = Listing{options, list_devices(host, options, stop)}] {
            machines_[host] = listing;
            end_listing({});
          };
        } catch (const NotDeployed& error) {
          throw InputError(to_qt(error.finding()).toStdString() +
                           ". Click Connect… to copy this one there");
        }
      });
}

void DeviceChooser::end_listing(const QString& failure) {
  is_listing_ = false;
  failure_ = failure;
  show_state();
}

void DeviceChooser::fill_list() {
  const QSignalBlocker quiet(list_);
  const auto add = [this](const std::string& text, const QVariant& key, bool enabled) {
    list_->addItem(to_qt(text), key);
    QStandardItem* const item =
        qobject_cast<QStandardItemModel*>(list_->model())->item(list_->count() - 1);
    item->setEnabled(enabled);
    item->setToolTip(as_tooltip(item->text()));
  };
  list_->clear();
  for (const auto& [host, listing] : machines_) {
    if (listing.devices.empty()) {
      add(host.empty() ? "This machine" : host + " (not connected)", row_key(host, ""), true);
    }
    for (const DeviceInfo& info : listing.devices) {
      add(row_text(info), row_key(host, info.id), info.usable());
    }
  }
  add("Add server…", {}, true);
  list_->setCurrentIndex(list_->findData(row_key(host_, device_id_)));
  list_->setToolTip(as_tooltip("Where to run\n" + list_->currentText()));
  fit_list_to_items(*list_);
}

void DeviceChooser::show_state() {
  const std::vector<DeviceInfo>& devices = machines_.at(host_).devices;
  const DeviceInfo* const chosen = device_if_any();
  if (chosen) {
    device_id_ = chosen->id;
  } else if (device_id_.empty() && !devices.empty()) {
    device_id_ = default_device(devices).id;
  }
  fill_list();
  server_buttons_->setVisible(!host_.empty());
  reconnect_->setVisible(!failure_.isEmpty());
  note_->describe(devices);
  fields_->follow(host_, chosen);
  emit changed();
}

}  // namespace opscope::gui
