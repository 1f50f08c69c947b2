// How the user's shapes and kernels get onto the page.

#include <QFileDialog>
#include <QInputDialog>
#include <QMimeData>

#include "engine/base/names.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/model/operator.h"
#include "gui/benchmark/benchmark_page.h"
#include "gui/benchmark/import_dialog.h"
#include "gui/benchmark/kernel_dialogs.h"
#include "gui/benchmark/kernel_list.h"
#include "gui/benchmark/preset_tree.h"
#include "gui/benchmark/settings/device_chooser.h"
#include "gui/benchmark/settings/settings_form.h"
#include "gui/benchmark/shape_editor.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

namespace {

/// `name` is a kernel's, or a definition's.
bool takes(const std::string& name, const Selection& selection, const DeviceInfo& device) {
  try {
    return std::ranges::any_of(select_cases(selection, device), [&](const Case& one) {
      return one.impl == name || (one.problem.op->is_defined() && one.problem.op->name == name);
    });
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void BenchmarkPage::ask_and_open() {
  open(QFileDialog::getOpenFileNames(
      this, "Open shapes", {},
      "Models, traces, tables and logs (*.onnx *.gguf *.csv *.tsv *.md *.json "
      "*.gz *.log *.txt);;All files (*)"));
}

void BenchmarkPage::open(const QStringList& files) {
  bool has_shapes = false;
  for (const QString& file : files) {
    if (!language_of(file.toStdString())) {
      ImportDialog dialog(this, file.toStdString());
      has_shapes = preview(dialog, has_shapes) || has_shapes;
    }
  }
  for (const QString& file : files) {
    if (language_of(file.toStdString())) {
      add_kernel(file, has_shapes);
    }
  }
}

void BenchmarkPage::take(const QMimeData& offered) {
  QStringList files;
  for (const QUrl& url : offered.urls()) {
    if (url.isLocalFile()) {
      files << url.toLocalFile();
    }
  }
  if (!files.empty()) {
    open(files);
  } else if (offered.hasText()) {
    ImportDialog dialog(this, offered.text().toStdString(), "pasted");
    if (preview(dialog, false) && !dialog.preset()->model) {
      clear_leftover_batch();
    }
  } else {
    emit failed("There is no text or file to take shapes from");
  }
}

bool BenchmarkPage::preview(ImportDialog& dialog, bool joins) {
  const bool is_accepted = dialog.exec() == QDialog::Accepted && dialog.preset();
  if (is_accepted && !joins) {
    tree_->untick_all_but([](const std::string&) { return false; });
  }
  if (is_accepted) {
    tree_->add_import(dialog.preset(), dialog.preset_text());
  }
  return is_accepted;
}

void BenchmarkPage::clear_leftover_batch() {
  if (form_->clear_batch()) {
    emit warned("Batch has been cleared, so that the new shape runs at its own batch.");
  }
}

void BenchmarkPage::ask_for_shape() {
  attempt([&] {
    if (ShapeEditor editor(this, form_->devices().device()); editor.exec() == QDialog::Accepted) {
      tree_->untick_all_but([](const std::string&) { return true; });
      tree_->add_shape(editor.key());
      clear_leftover_batch();
    }
  });
}

void BenchmarkPage::ask_and_save_preset() {
  attempt([&] {
    const Selection selection = form_->selection(to_run());
    const std::vector<Case> cases = select_cases(selection, form_->devices().device());
    const QString name = QInputDialog::getText(this, "Save as preset", "Name");
    if (name.isEmpty()) {
      return;
    }
    const Preset preset =
        preset_of_cases(name.toStdString(), cases, selection.picks_implementations());
    if (!is_user_preset(preset.name) ||
        confirm(this, "Replace", "Replace your preset " + to_qt(preset.name) + '?')) {
      emit said("Saved " + to_qt(save_user_preset(preset, true).string()));
      tree_->add_saved(preset);
    }
  });
}

void BenchmarkPage::ask_for_kernel() {
  for (const QString& file :
       QFileDialog::getOpenFileNames(this, "Add kernel", {}, kernel_files_filter)) {
    add_kernel(file);
  }
}

void BenchmarkPage::ask_for_new_kernel() {
  attempt([&] {
    if (const QString file = ask_and_write_kernel(this, kernels_->files().definitions);
        !file.isEmpty()) {
      add_kernel(file);
      emit said("Wrote " + file + ". Edit it, and tick Watch to run it at each save");
    }
  });
}

void BenchmarkPage::ask_for_new_operator() {
  attempt([&] {
    if (const QString file = ask_and_write_definition(this); !file.isEmpty()) {
      add_kernel(file);
      emit said("Wrote " + file + ". Edit it, and then start a kernel with File > New kernel…");
    }
  });
}

void BenchmarkPage::add_kernel(const QString& file, bool joins) {
  try {
    if (busy_) {
      throw InputError(
          "a kernel cannot be added during a run, since loading it would disturb that");
    }
    awaited_ = joins ? Awaited::nothing : Awaited::new_kernel;
    kernels_->add(file);
  } catch (const InputError& error) {
    awaited_ = Awaited::nothing;
    emit failed(to_qt(error.what()));
  }
}

/// Building a kernel would disturb a run, so it waits for the end of that.
void BenchmarkPage::take_saved_kernels() {
  attempt([&] {
    if (!busy_ && std::exchange(has_unread_save_, false) && kernels_->read_again()) {
      awaited_ = Awaited::saved_kernel;
      form_->set_kernels(kernels_->files());
    }
  });
}

void BenchmarkPage::turn_to_newest_kernel(const DeviceInfo& device) {
  tree_->untick_all_but([&](const std::string& shape) {
    return takes(kernels_->latest(), {.shapes = {shape}}, device);
  });
  if (ticked().shapes.empty()) {
    if (const bool had_dtypes = form_->clear_dtypes(); form_->clear_batch() || had_dtypes) {
      emit warned("Dtype and Batch have been cleared, so that the kernel runs on its own.");
    }
  }
}

void BenchmarkPage::offer_verify() {
  const DeviceInfo* const device = form_->devices().device_if_any();
  if (device == nullptr) {
    kernels_->set_verify_obstacle("No device is ready, as the lines at the bottom say");
  } else {
    kernels_->set_verify_obstacle(
        device->host.empty() ? "" : "Verify works on this machine's devices only");
  }
}

void BenchmarkPage::follow_listing() {
  offer_verify();
  estimate();
  if (awaited_ == Awaited::nothing || !form_->devices().waiting_for().isEmpty()) {
    return;
  }
  const bool has_loaded = form_->devices().device_if_any() != nullptr;
  if (awaited_ == Awaited::mended_kernel && !has_loaded) {
    return;
  }
  const Awaited awaited = std::exchange(awaited_, awaited_ == Awaited::new_kernel && !has_loaded
                                                      ? Awaited::mended_kernel
                                                      : Awaited::nothing);
  attempt([&] {
    const DeviceInfo& device = form_->devices().device();
    emit kernels_loaded();
    if (awaited != Awaited::saved_kernel && !kernels_->is_empty()) {
      turn_to_newest_kernel(device);
    }
    if (awaited == Awaited::saved_kernel && kernels_->is_watching()) {
      emit rerun_wanted();
    }
  });
}

void BenchmarkPage::verify_kernels() {
  attempt([&] {
    const RunRequest wanted = form_->request();
    Selection typed = form_->selection(ticked());
    std::erase_if(typed.shapes, [&](const std::string& shape) {
      return std::ranges::none_of(kernels_->files().user_files(), [&](const PlugIn* file) {
        return takes(file->name, {.shapes = {shape}, .choices = {.dtypes = typed.choices.dtypes}},
                     wanted.device);
      });
    });
    show_verification(this, wanted, typed);
  });
}

}  // namespace opscope::gui
