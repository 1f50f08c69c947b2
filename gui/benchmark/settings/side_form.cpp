#include "gui/benchmark/settings/side_form.h"

#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "gui/benchmark/kernel_list.h"
#include "gui/benchmark/settings/device_chooser.h"
#include "gui/benchmark/settings/worker_fields.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/default_spin_box.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/multi_choice.h"

namespace opscope::gui {
namespace {

constexpr const char* as_selected = "As selected";

}  // namespace

SideForm::SideForm(const QString& title, SideChoice initial, const std::string& kernel,
                   std::vector<DeviceInfo> devices)
    : QGroupBox(title),
      initial_(std::move(initial)),
      devices_(std::move(devices)),
      label_(new QLineEdit(to_qt(initial_.label))),
      device_(new QComboBox),
      dtypes_(new MultiChoice("dtypes", as_selected)),
      layouts_(new MultiChoice("layouts", as_selected)),
      impls_(new MultiChoice("impls", as_selected)),
      kernel_(make_line_edit("kernel_file", as_selected, to_qt(kernel))),
      threads_(named("threads", new DefaultSpinBox)) {
  for (const DeviceInfo& offered : devices_) {
    device_->addItem(to_qt(row_text(offered)), to_qt(offered.id));
  }
  device_->setCurrentIndex(device_->findData(to_qt(initial_.device)));
  layouts_->set_names(layout_names(), initial_.choices.layouts);
  threads_->setRange(0, max_threads);
  threads_->setSpecialValueText("Default");
  threads_->setValue(initial_.settings.device.threads);

  auto* const form = new QFormLayout(this);
  add_row(*form, "Label", label_, "A name for this side's run in the history");
  add_row(*form, "Device", device_, "Both sides are on the machine that the Benchmark page names");
  add_row(*form, "Dtype", dtypes_, "In place of those that the Benchmark page selects");
  add_row(*form, "Layout", layouts_, "In place of those that the Benchmark page selects");
  add_row(*form, "Implementation", impls_, "In place of those that the Benchmark page selects");
  QWidget* const with_button =
      with_browse_button(kernel_, "browse_kernel", "Kernel's file", [this] {
        return QFileDialog::getOpenFileName(this, "Kernel", kernel_->text(), kernel_files_filter);
      });
  add_row(*form, "Kernel", with_button, "A file of your own, which this side then runs alone");
  add_row(*form, "Threads", threads_, "CPU threads");
  workers_ = new WorkerFields(*form, initial_.settings.device, this);
  data_.emplace(*form, initial_.settings);

  offer_what_the_device_has(initial_.choices);
  connect(device_, &QComboBox::currentIndexChanged, this,
          [this] { offer_what_the_device_has({.dtypes = dtypes_->chosen()}); });
}

const DeviceInfo& SideForm::device() const {
  return devices_.at(device_->currentIndex());
}

void SideForm::offer_what_the_device_has(const Choices& chosen) {
  dtypes_->set_names(names_of(device().dtypes, [](Dtype dtype) { return name_of(dtype); }),
                     chosen.dtypes);
  std::vector<std::string> names = names_of(device().implementations, &ImplementationInfo::name);
  add_once(names, std::string(torch_plug_in));
  impls_->set_names(names, chosen.impls);
  threads_->setEnabled(device().id == "cpu");
  // Without a device, the oneDNN field names no version, which would be that of another folder.
  workers_->follow(device().host, device().id == "cpu" ? nullptr : &device());
}

std::string SideForm::kernel() const {
  return with_home(kernel_->text().trimmed().toStdString());
}

SideChoice SideForm::choice() const {
  SideChoice chosen{
      device().id,
      initial_.settings,
      {.dtypes = dtypes_->chosen(), .layouts = layouts_->chosen(), .impls = impls_->chosen()},
      label_->text().toStdString()};
  DeviceOptions& options = chosen.settings.device;
  options = workers_->options_for(device().host);
  options.threads = threads_->value();
  options.workspace_limit = initial_.settings.device.workspace_limit;
  if (device().id != "cpu") {
    options.isa.clear();
  }
  data_->store_in(chosen.settings);
  return chosen;
}

}  // namespace opscope::gui
