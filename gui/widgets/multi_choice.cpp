#include "gui/widgets/multi_choice.h"

#include <QKeyEvent>
#include <QMenu>

#include "engine/base/names.h"
#include "engine/wording/labels.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

/// A tick does not close it, so that the next needs no second visit.
class LingeringMenu : public QMenu {
 public:
  using QMenu::QMenu;

 protected:
  void mouseReleaseEvent(QMouseEvent* event) override {
    if (QAction* const action = actionAt(event->position().toPoint())) {
      action->trigger();
    } else {
      QMenu::mouseReleaseEvent(event);
    }
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Space && activeAction() != nullptr) {
      activeAction()->trigger();
    } else {
      QMenu::keyPressEvent(event);
    }
  }
};

}  // namespace

MultiChoice::MultiChoice(const char* object_name, QString none_text)
    : none_text_(std::move(none_text)) {
  setObjectName(object_name);
  setAutoDefault(false);
  setMenu(new LingeringMenu(this));
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  update_text();
}

void MultiChoice::set_names(std::vector<std::string> names,
                            const std::vector<std::string>& chosen) {
  const std::vector<std::string> ticked = names_of(chosen, to_lower);
  for (const std::string& name : ticked) {
    add_once(names, name);
  }
  menu()->clear();
  for (const std::string& name : names) {
    QAction* const action = menu()->addAction(to_qt(with_meaning(name)).replace('&', "&&"));
    action->setData(to_qt(name));
    action->setCheckable(true);
    action->setChecked(contains(ticked, name));
    connect(action, &QAction::toggled, this, [this] {
      update_text();
      emit changed();
    });
  }
  update_text();
}

void MultiChoice::choose(const std::vector<std::string>& chosen) {
  set_names(names_of(menu()->actions(),
                     [](const QAction* action) { return action->data().toString().toStdString(); }),
            chosen);
  emit changed();
}

std::vector<std::string> MultiChoice::chosen() const {
  std::vector<std::string> names;
  for (const QAction* action : menu()->actions()) {
    if (action->isChecked()) {
      names.push_back(action->data().toString().toStdString());
    }
  }
  return names;
}

void MultiChoice::update_text() {
  setText(chosen().empty() ? none_text_
                           : to_qt(join(names_of(chosen(), plain_words))).replace('&', "&&"));
}

}  // namespace opscope::gui
