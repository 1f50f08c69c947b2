#include "gui/views/preset_tree.h"

#include <QLineEdit>
#include <QMenu>

#include <QTreeWidget>
#include <QVBoxLayout>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "gui/text.h"
#include "gui/views/dialogs.h"

namespace opscope::gui {
namespace {

constexpr int name_role = Qt::UserRole;  ///< Of an op.
constexpr int entry_role = Qt::UserRole + 1;

QTreeWidgetItem* make_item(std::string_view text, std::string_view name, std::string_view help,
                           bool ticked) {
  auto* const item = new QTreeWidgetItem({to_qt(text)});
  item->setData(0, name_role, to_qt(name));
  item->setToolTip(0, as_tooltip(to_qt(help)));
  item->setCheckState(0, ticked ? Qt::Checked : Qt::Unchecked);
  return item;
}

std::string name_in(const QTreeWidgetItem& item) {
  return item.data(0, name_role).toString().toStdString();
}

std::vector<std::string> ticked_children(const QTreeWidgetItem& item) {
  std::vector<std::string> names;
  for (int i = 0; i < item.childCount(); ++i) {
    if (item.child(i)->checkState(0) == Qt::Checked) {
      names.push_back(name_in(*item.child(i)));
    }
  }
  return names;
}

std::vector<std::string> ops_to_tick(const Preset& preset, const std::vector<std::string>& asked,
                                     bool training) {
  std::vector<std::string> ops = asked.empty() ? preset.default_ops() : asked;
  for (const std::string& op : training ? ops : std::vector<std::string>()) {
    for (const Operator* gradient : find_operator(op).gradients()) {
      ops.emplace_back(gradient->name());
    }
  }
  return ops;
}

}  // namespace

PresetTree::PresetTree(const Selection& selection)
    : tree_(new QTreeWidget),
      shape_ops_(names_of(selection.choices.ops, to_lower)),
      training_(selection.training) {
  auto* const search_box = new QLineEdit;
  search_box->setObjectName("search");
  search_box->setPlaceholderText("Search presets and ops");
  search_box->setAccessibleName(search_box->placeholderText());
  search_box->setClearButtonEnabled(true);
  tree_->setObjectName("presets");
  tree_->setAccessibleName("Presets and ops");
  tree_->setHeaderHidden(true);
  tree_->setIndentation(16);
  tree_->setSelectionMode(QAbstractItemView::NoSelection);
  auto* const layout = new QVBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(search_box);
  layout->addWidget(tree_);

  const auto last = [&] { return tree_->topLevelItemCount(); };
  for (const std::string& shape : selection.shapes) {
    add_entry({Kind::shape, shape}, nullptr, last());
  }
  for (const PresetChoice& choice : selection.presets) {
    if (choice.imported) {
      add_entry({Kind::import, choice.name, choice.imported}, &choice, last());
    }
  }
  const PresetShelf shelf = all_presets();
  for (std::size_t number = 0; const Preset& preset : shelf.presets) {
    const auto choice = std::ranges::find(
        selection.presets, preset.name,
        [](const PresetChoice& own) { return own.imported ? "" : to_lower(own.name); });
    add_entry({number++ < builtin_presets().size() ? Kind::built_in : Kind::saved, preset.name,
               std::make_shared<const Preset>(preset)},
              choice == selection.presets.end() ? nullptr : &*choice, last());
  }
  for (const std::string& problem : shelf.problems) {
    QMetaObject::invokeMethod(
        this, [this, problem] { emit failed(to_qt(problem)); }, Qt::QueuedConnection);
  }

  tree_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(tree_, &QTreeWidget::customContextMenuRequested, this, &PresetTree::show_menu);
  connect(tree_, &QTreeWidget::itemChanged, this, &PresetTree::follow_tick);
  connect(search_box, &QLineEdit::textChanged, this, &PresetTree::search);
}

QTreeWidgetItem* PresetTree::add_entry(Entry entry, const PresetChoice* choice, int row) {
  const Preset* const preset = entry.preset.get();
  QTreeWidgetItem* const item =
      preset ? make_item(preset->title, "",
                         entry.name + ": " + preset->description + "\nFrom " + preset->source + '.',
                         false)
             : make_item(entry.name, "", entry.name, true);
  if (preset) {
    const std::vector<std::string> ticked =
        choice ? ops_to_tick(*preset, choice->ops.empty() ? shape_ops_ : choice->ops, training_)
               : std::vector<std::string>();
    for (const std::string& op : preset->possible_ops()) {
      item->addChild(make_item(find_operator(op).title(), op, op, contains(ticked, op)));
    }
    item->setCheckState(0, ticked_children(*item).empty() ? Qt::Unchecked : Qt::Checked);
  }
  item->setData(0, entry_role, static_cast<int>(entries_.size()));
  entries_.push_back(std::move(entry));
  tree_->insertTopLevelItem(row, item);
  item->setExpanded(choice != nullptr);
  return item;
}

void PresetTree::add_ticked(Entry entry) {
  {
    const QSignalBlocker quiet(this);
    for (int i = 0; i < tree_->topLevelItemCount(); ++i) {
      QTreeWidgetItem& item = *tree_->topLevelItem(i);
      if (entry_of(item).kind == Kind::built_in || entry_of(item).kind == Kind::saved) {
        item.setCheckState(0, Qt::Unchecked);
        item.setExpanded(false);
      }
    }
    const PresetChoice usual;
    tree_->scrollToItem(add_entry(std::move(entry), &usual, 0));
  }
  emit changed();
}

void PresetTree::add_import(const std::shared_ptr<const Preset>& preset) {
  add_ticked({Kind::import, preset->name, preset});
}

void PresetTree::add_shape(const std::string& text) {
  add_ticked({Kind::shape, text});
}

void PresetTree::add_saved(const Preset& preset) {
  for (int i = tree_->topLevelItemCount(); i-- > 0;) {
    if (const Entry& own = entry_of(*tree_->topLevelItem(i));
        own.kind == Kind::saved && own.name == preset.name) {
      delete tree_->topLevelItem(i);
    }
  }
  tree_->scrollToItem(add_entry({Kind::saved, preset.name, std::make_shared<const Preset>(preset)},
                                nullptr, tree_->topLevelItemCount()));
  emit changed();
}

const PresetTree::Entry& PresetTree::entry_of(const QTreeWidgetItem& item) const {
  return entries_.at(item.data(0, entry_role).toInt());
}

void PresetTree::show_menu(QPoint place) {
  const QTreeWidgetItem* const item = tree_->itemAt(place);
  if (item && !item->parent() && entry_of(*item).kind != Kind::built_in) {
    QMenu menu;
    menu.addAction(entry_of(*item).kind == Kind::saved ? "Delete this preset…"
                                                       : "Remove from the list");
    if (menu.exec(tree_->viewport()->mapToGlobal(place)) != nullptr) {
      remove(item);
    }
  }
}

void PresetTree::remove(const QTreeWidgetItem* item) {
  if (const Entry& entry = entry_of(*item); entry.kind == Kind::saved) {
    if (!confirm(this, "Delete", "Delete the preset " + to_qt(entry.name) + " and its file?")) {
      return;
    }
    try {
      delete_user_preset(entry.name);
    } catch (const InputError& error) {
      emit failed(to_qt(error.what()));
      return;
    }
  }
  delete item;
  emit changed();
}

void PresetTree::follow_tick(QTreeWidgetItem* item) {
  {
    const QSignalBlocker quiet(tree_);
    if (QTreeWidgetItem* const preset = item->parent()) {
      preset->setCheckState(0, ticked_children(*preset).empty() ? Qt::Unchecked : Qt::Checked);
    }
    const bool ticked = item->checkState(0) == Qt::Checked;
    for (int i = 0; i < item->childCount(); ++i) {
      const bool usual = contains(entry_of(*item).preset->default_ops(), name_in(*item->child(i)));
      item->child(i)->setCheckState(0, ticked && usual ? Qt::Checked : Qt::Unchecked);
    }
    item->setExpanded(item->isExpanded() || ticked);
  }
  emit changed();
}

void PresetTree::search(const QString& text) {
  const QStringList words = text.split(' ', Qt::SkipEmptyParts);
  const auto about = [](const QTreeWidgetItem& item) {
    return item.text(0) + ' ' + item.toolTip(0);
  };
  const auto matches = [&](const QString& haystack) {
    return std::ranges::all_of(
        words, [&](const QString& word) { return haystack.contains(word, Qt::CaseInsensitive); });
  };
  for (int i = 0; i < tree_->topLevelItemCount(); ++i) {
    QTreeWidgetItem& top = *tree_->topLevelItem(i);
    bool any = matches(about(top));
    for (int j = 0; j < top.childCount(); ++j) {
      top.child(j)->setHidden(!matches(about(top) + about(*top.child(j))));
      any = any || !top.child(j)->isHidden();
    }
    top.setHidden(!any);
    top.setExpanded(words.empty() ? top.checkState(0) == Qt::Checked : any);
  }
}

Selection PresetTree::selection() const {
  Selection selection{.choices = {.ops = shape_ops_}};
  for (int i = 0; i < tree_->topLevelItemCount(); ++i) {
    const QTreeWidgetItem& item = *tree_->topLevelItem(i);
    const Entry& entry = entry_of(item);
    if (item.checkState(0) == Qt::Checked && entry.kind == Kind::shape) {
      selection.shapes.push_back(entry.name);
    } else if (item.checkState(0) == Qt::Checked) {
      selection.presets.push_back(
          {entry.name, ticked_children(item), entry.kind == Kind::import ? entry.preset : nullptr});
    }
  }
  selection.training = training_ && !selection.shapes.empty();
  return selection;
}

}  // namespace opscope::gui
