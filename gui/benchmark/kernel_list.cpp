#include "gui/benchmark/kernel_list.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QPushButton>
#include <QToolButton>
#include <QVBoxLayout>

#include "engine/base/errors.h"
#include "engine/import/kernels/kernel_files.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

KernelList::KernelList(const PlugIns& initial)
    : kernels_{initial.files},
      add_(new QPushButton("Add kernel…")),
      verify_(new QPushButton("Verify")),
      watch_(new QCheckBox("Watch")),
      rows_(new QWidget) {
  std::erase_if(kernels_.files, std::mem_fn(&PlugIn::is_torch));
  add_->setObjectName("add_kernel_button");
  add_->setToolTip("Check and time a kernel of your own, in Python, C, C++ or CUDA (Ctrl+K)");
  verify_->setObjectName("verify");
  verify_->setToolTip("Try the kernels on golden cases and odd shapes");
  verify_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  watch_->setObjectName("watch");
  watch_->setToolTip("Run again whenever a kernel's file is saved");
  auto* const buttons = new QHBoxLayout;
  buttons->setSpacing(4);
  buttons->addWidget(add_, 3);
  buttons->addWidget(verify_, 2);
  buttons->addWidget(watch_);
  auto* const layout = new QVBoxLayout(this);
  for (QVBoxLayout* own : {layout, new QVBoxLayout(rows_)}) {
    own->setContentsMargins(0, 0, 0, 0);
    own->setSpacing(0);
  }
  layout->addLayout(buttons);
  layout->addWidget(rows_);

  // An editor may save in several steps.
  settling_.setSingleShot(true);
  settling_.setInterval(200);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, &settling_, qOverload<>(&QTimer::start));
  // Other files may come and go in the folder without end, so they must not prolong the wait.
  connect(&watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (!settling_.isActive()) {
      settling_.start();
    }
  });
  connect(&settling_, &QTimer::timeout, this, &KernelList::notice_change);
  connect(add_, &QPushButton::clicked, this, &KernelList::add_wanted);
  connect(verify_, &QPushButton::clicked, this, &KernelList::verify_wanted);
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
  for (QWidget* own : std::initializer_list<QWidget*>{add_, verify_, rows_}) {
    own->setEnabled(!busy);
  }
}

void KernelList::show_files() {
  qDeleteAll(rows_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  for (const PlugIn& file : kernels_.files) {
    QLabel* const name = make_plain_label("kernel");
    name->setText(QFileInfo(to_qt(file.path)).fileName());
    name->setToolTip(as_tooltip(to_qt(file.path)));
    name->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* const remove = new QToolButton;
    remove->setObjectName("remove_kernel");
    remove->setText("Remove");
    remove->setAutoRaise(true);
    const auto forget = [this, path = file.path] {
      std::erase_if(kernels_.files, [&](const PlugIn& own) { return own.path == path; });
      show_files();
      emit changed();
    };
    connect(remove, &QToolButton::clicked, this, forget, Qt::QueuedConnection);
    auto* const row = new QWidget;
    auto* const across = new QHBoxLayout(row);
    across->setContentsMargins(4, 0, 0, 0);
    across->addWidget(name, 1);
    across->addWidget(remove);
    rows_->layout()->addWidget(row);
  }
  for (QWidget* own : std::initializer_list<QWidget*>{verify_, watch_, rows_}) {
    own->setHidden(kernels_.files.empty());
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
