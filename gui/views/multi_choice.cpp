#include "gui/views/multi_choice.h"

#include <QMenu>

#include "engine/base/names.h"
#include "gui/text.h"

namespace opscope::gui {

MultiChoice::MultiChoice(const char* object_name, QString none_text)
    : none_text_(std::move(none_text)) {
  setObjectName(object_name);
  setAutoDefault(false);
  setMenu(new QMenu(this));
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
    QAction* const action = menu()->addAction(to_qt(name));
    action->setCheckable(true);
    action->setChecked(contains(ticked, name));
    connect(action, &QAction::toggled, this, [this] {
      update_text();
      emit changed();
    });
  }
  update_text();
}

std::vector<std::string> MultiChoice::chosen() const {
  std::vector<std::string> names;
  for (const QAction* action : menu()->actions()) {
    if (action->isChecked()) {
      names.push_back(action->text().toStdString());
    }
  }
  return names;
}

void MultiChoice::update_text() {
  setText(chosen().empty() ? none_text_ : to_qt(join(chosen())));
}

}  // namespace opscope::gui
