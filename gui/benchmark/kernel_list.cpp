#include "gui/benchmark/kernel_list.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QPushButton>
#include <QToolButton>

#include "engine/base/errors.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

KernelList::KernelList(const PlugIns& initial)
    : kernels_{initial.files},
      add_(make_button("add_kernel_button", "Add kernel…", this, &KernelList::add_wanted,
                       "Check and time a kernel of your own, in Python, C, C++ or CUDA (Ctrl+K)")),
      verify_(make_button("verify", "Verify", this, &KernelList::verify_wanted,
                          "Try the kernels on golden cases and odd shapes")),
      watch_(named("watch", new QCheckBox("Watch"), "Run again whenever a kernel's file is saved")),
      rows_(make_pane(make_column({}, 0))) {
  std::erase_if(kernels_.files, std::mem_fn(&PlugIn::is_torch));
  verify_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  set_layout(this, make_column({make_row({{add_, 3}, {verify_, 2}, watch_}, 4), rows_}, 0));

  // An editor may save in several steps.
  call_after_pause(settling_, 200, this, &KernelList::notice_change);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  // Other files may come and go in the folder without end, so they must not prolong the wait.
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (!settling_.isActive()) {
      settling_.start();
    }
  });
  show_files();
}

void KernelList::add(const QString& file) {
  kernels_.add(read_plug_in(file.toStdString()));
  show_files();
  emit changed();
}

bool KernelList::read_again() {
  const PlugIns now = opscope::read_again(kernels_);
  return std::exchange(kernels_, now) != now;
}

bool KernelList::is_watching() const {
  return watch_->isChecked();
}

void KernelList::set_watching(bool watching) {
  watch_->setChecked(watching);
}

void KernelList::set_busy(bool busy) {
  for (QWidget* part : std::initializer_list<QWidget*>{add_, verify_, rows_}) {
    part->setEnabled(!busy);
  }
}

void KernelList::show_files() {
  qDeleteAll(rows_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  for (const PlugIn& file : kernels_.files) {
    QLabel* const name = make_plain_label("kernel", QFileInfo(to_qt(file.path)).fileName());
    name->setToolTip(as_tooltip(to_qt(file.path)));
    name->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* const remove = named("remove_kernel", new QToolButton);
    remove->setText("Remove");
    remove->setAutoRaise(true);
    const auto forget = [this, path = file.path] {
      std::erase_if(kernels_.files, [&](const PlugIn& kernel) { return kernel.path == path; });
      show_files();
      emit changed();
    };
    connect(remove, &QToolButton::clicked, this, forget, Qt::QueuedConnection);
    rows_->layout()->addWidget(make_pane(make_row({{name, 1}, remove}), {4, 0, 0, 0}));
  }
  for (QWidget* part : std::initializer_list<QWidget*>{verify_, watch_, rows_}) {
    part->setHidden(kernels_.files.empty());
  }
  watch_files();
}

/// Their folders too, since many editors save by putting a new file in the old one's place.
void KernelList::watch_files() {
  if (const QStringList old = watcher_.files() + watcher_.directories(); !old.empty()) {
    watcher_.removePaths(old);
  }
  for (const PlugIn& file : kernels_.files) {
    const QFileInfo place(to_qt(file.path));
    watcher_.addPaths({place.filePath(), place.path()});
    for (const auto& [name, text] : file.companions) {
      watcher_.addPath(place.path() + '/' + to_qt(name));
    }
  }
}

void KernelList::notice_change() {
  watch_files();
  try {
    if (opscope::read_again(kernels_) != kernels_) {
      emit saved();
    }
  } catch (const InputError&) {
    return;  // It is between two steps of a save, or gone, which the next run says.
  }
}

}  // namespace opscope::gui
