#include "gui/benchmark/kernel_list.h"

#include <QCheckBox>
#include <QFileInfo>
#include <QPushButton>
#include <QToolButton>
#include <ranges>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

KernelList::KernelList(const PlugIns& initial)
    : kernels_{.files = initial.files, .definitions = initial.definitions},
      add_(make_button("add_kernel_button", "Add kernel…", this, &KernelList::add_wanted,
                       "Check and time a kernel of your own, in Python, C, C++ or CUDA,\nor add "
                       "the definition of an operator (Ctrl+K)")),
      verify_(make_button("verify", "Verify", this, &KernelList::verify_wanted)),
      watch_(named("watch", new QCheckBox("Watch"), "Run again whenever a kernel's file is saved")),
      rows_(make_pane(make_column({}, 0))) {
  std::erase_if(kernels_.files, std::mem_fn(&PlugIn::is_shipped));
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
  PlugIn kernel = read_plug_in(file.toStdString());
  PlugIns wanted = kernels_;
  if (kernel.language() == Language::python && looks_like_a_definition(kernel.source)) {
    kernel = read_definition(kernel.path);
    wanted.add_definition(kernel);
  } else {
    wanted.add(kernel);
  }
  PlugIns(wanted).add_shipped(std::vector{std::string(compiled_plug_in)});  // Names may clash.
  kernels_ = std::move(wanted);
  latest_ = kernel.name;
  unread_.erase(file);
  show_files();
  emit changed();
}

void KernelList::restore(const QString& file) {
  try {
    add(file);
  } catch (const InputError& error) {
    unread_[file] = to_qt(error.what());
    show_files();
  }
}

QStringList KernelList::paths() const {
  QStringList all;
  for (const PlugIn* file : kernels_.user_files()) {
    all << to_qt(file->path);
  }
  std::ranges::copy(std::views::keys(unread_), std::back_inserter(all));
  return all;
}

bool KernelList::read_again() {
  const PlugIns now = opscope::read_again(kernels_);
  const std::vector<const PlugIn*> before = kernels_.user_files();
  for (std::size_t i = 0; const PlugIn* file : now.user_files()) {
    latest_ = file->hash == before[i++]->hash ? latest_ : file->name;
  }
  return std::exchange(kernels_, now) != now;
}

std::string KernelList::latest() const {
  const std::vector<std::string> names = names_of(kernels_.user_files(), &PlugIn::name);
  return contains(names, latest_) ? latest_ : names.back();
}

bool KernelList::is_watching() const {
  return watch_->isChecked();
}

void KernelList::set_watching(bool watching) {
  watch_->setChecked(watching);
}

void KernelList::set_busy(bool busy) {
  busy_ = busy;
  add_->setEnabled(!busy);
  rows_->setEnabled(!busy);
  set_verify_obstacle(verify_obstacle_);
}

void KernelList::set_verify_obstacle(const QString& obstacle) {
  verify_obstacle_ = obstacle;
  verify_->setEnabled(!busy_ && obstacle.isEmpty());
  verify_->setToolTip(
      obstacle.isEmpty()
          ? "Try the kernels on golden cases, odd and aligned shapes, and your typed ones"
          : obstacle);
}

void KernelList::add_row(const QString& path, const QString& trouble) {
  QLabel* const name = make_plain_label(
      "kernel", QFileInfo(path).fileName() + (trouble.isEmpty() ? "" : " cannot be read"));
  name->setToolTip(as_tooltip(trouble.isEmpty() ? path : trouble));
  name->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  name->setStyleSheet(trouble.isEmpty() ? "" : error_style);
  auto* const remove = named("remove_kernel", new QToolButton);
  remove->setText("Remove");
  remove->setAutoRaise(true);
  const auto forget = [this, path] {
    for (std::vector<PlugIn>* list : {&kernels_.files, &kernels_.definitions}) {
      std::erase_if(*list, [&](const PlugIn& file) { return to_qt(file.path) == path; });
    }
    unread_.erase(path);
    show_files();
    emit changed();
  };
  connect(remove, &QToolButton::clicked, this, forget, Qt::QueuedConnection);
  rows_->layout()->addWidget(make_pane(make_row({{name, 1}, remove}), {4, 0, 0, 0}));
}

void KernelList::show_files() {
  qDeleteAll(rows_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
  for (const QString& path : paths()) {
    add_row(path, unread_.contains(path) ? unread_[path] : "");
  }
  verify_->setHidden(is_empty());
  watch_->setHidden(is_empty());
  rows_->setHidden(paths().empty());
  watch_files();
}

/// Their folders too, since many editors save by putting a new file in the old one's place.
void KernelList::watch_files() {
  if (const QStringList old = watcher_.files() + watcher_.directories(); !old.empty()) {
    watcher_.removePaths(old);
  }
  for (const PlugIn* file : kernels_.user_files()) {
    const QFileInfo place(to_qt(file->path));
    watcher_.addPaths({place.filePath(), place.path()});
    for (const auto& [name, text] : file->companions) {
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
