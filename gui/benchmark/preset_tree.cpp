#include "gui/benchmark/preset_tree.h"

#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTreeWidget>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset_file.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/dialogs.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/task_queue.h"
#include "gui/widgets/text.h"

namespace opscope::gui {
namespace {

constexpr int name_role = Qt::UserRole;  ///< Of an op.
constexpr int entry_role = Qt::UserRole + 1;
constexpr int summary_role = Qt::UserRole + 10;

/// Draws an item's summary, if it has one, as a fainter line below its name.
class EntryDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    const QString summary = index.data(summary_role).toString();
    if (summary.isEmpty()) {
      QStyledItemDelegate::paint(painter, option, index);
      return;
    }
    QStyleOptionViewItem item = option;
    initStyleOption(&item, index);
    const QStyle& style = *item.widget->style();
    const QRect area =
        style.subElementRect(QStyle::SE_ItemViewItemText, &item, item.widget).adjusted(3, 2, 0, -2);
    const QString name = std::exchange(item.text, {});
    style.drawControl(QStyle::CE_ItemViewItem, &item, painter, item.widget);
    const auto draw = [&](const QString& text, Qt::Alignment alignment) {
      painter->drawText(area, static_cast<int>(alignment),
                        item.fontMetrics.elidedText(text, Qt::ElideRight, area.width()));
    };
    painter->save();
    painter->setPen(item.palette.color(QPalette::Text));
    draw(name, Qt::AlignTop);
    painter->setOpacity(0.6);
    draw(summary, Qt::AlignBottom);
    painter->restore();
  }

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const int lines = index.data(summary_role).toString().isEmpty() ? 1 : 2;
    return {1, lines * option.fontMetrics.height() + 4};
  }
};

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

std::vector<std::string> ops_to_tick(const Preset& preset, const std::vector<std::string>& asked) {
  return asked.empty() ? preset.default_ops() : asked;
}

bool is_an_entry(const QTreeWidgetItem& item) {
  return item.data(0, entry_role).isValid();
}

}  // namespace

PresetTree::PresetTree(const Selection& selection)
    : tree_(named("presets", new QTreeWidget)),
      search_(make_search_field("search", "Search presets and ops")),
      shape_ops_(names_of(selection.choices.ops, to_lower)) {
  tree_->setAccessibleName("Presets and ops");
  tree_->setHeaderHidden(true);
  tree_->setIndentation(12);
  tree_->setMinimumHeight(14 * fontMetrics().height());
  tree_->setItemDelegate(new EntryDelegate(tree_));
  tree_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  tree_->setSelectionMode(QAbstractItemView::NoSelection);
  set_layout(this, make_column({search_, tree_}));

  add_headings();
  const PresetChoice ticked;
  for (const std::string& shape : selection.shapes) {
    add_entry({Kind::shape, shape}, &ticked);
  }
  for (const PresetChoice& choice : selection.presets) {
    if (choice.imported) {
      add_entry({Kind::import, choice.name, choice.imported}, &choice);
    }
  }
  const PresetShelf shelf = all_presets();
  for (const Preset& preset : shelf.presets) {
    const auto choice = std::ranges::find(
        selection.presets, preset.name,
        [](const PresetChoice& wanted) { return wanted.imported ? "" : to_lower(wanted.name); });
    add_entry({preset.group == users_group.name ? Kind::saved : Kind::built_in, preset.name,
               std::make_shared<const Preset>(preset)},
              choice == selection.presets.end() ? nullptr : &*choice);
  }
  for (const std::string& problem : shelf.problems) {
    call_later(this, [this, problem] { emit failed(to_qt(problem)); });
  }

  tree_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(tree_, &QTreeWidget::customContextMenuRequested, this, &PresetTree::show_menu);
  connect(tree_, &QTreeWidget::itemChanged, this, &PresetTree::follow_tick);
  connect(search_, &QLineEdit::textChanged, this, &PresetTree::search);
}

void PresetTree::add_headings() {
  std::vector groups{users_group};
  groups.insert(groups.end(), builtin_groups.begin(), builtin_groups.end());
  QFont bold = font();
  bold.setBold(true);
  for (const auto& [name, title] : groups) {
    auto* const heading = new QTreeWidgetItem(tree_, {to_qt(title)});
    heading->setFont(0, bold);
    heading->setFlags(Qt::ItemIsEnabled);
    heading->setExpanded(true);
    headings_.emplace(name, heading);
  }
  headings_.find(users_group.name)
      ->second->setToolTip(
          0, "The models that you open, the shapes that you type and the presets that you save");
}

QTreeWidgetItem* PresetTree::add_entry(Entry entry, const PresetChoice* choice, bool at_top) {
  const Preset* const preset = entry.preset.get();
  QTreeWidgetItem* const item =
      preset ? make_item(preset->title, "",
                         entry.name + ": " + preset->description + "\nFrom " + preset->source + '.',
                         false)
             : make_item(entry.name, "", entry.name, choice != nullptr);
  std::string summary = "A shape that you typed";
  if (preset) {
    summary = preset->summary.empty() ? preset->description : preset->summary;
    const std::vector<std::string> ticked =
        choice ? ops_to_tick(*preset, choice->ops.empty() ? shape_ops_ : choice->ops)
               : std::vector<std::string>();
    for (const std::string& op : preset->possible_ops()) {
      item->addChild(make_item(find_operator(op).title, op, op, contains(ticked, op)));
    }
    item->setCheckState(0, ticked_children(*item).empty() ? Qt::Unchecked : Qt::Checked);
  }
  item->setData(0, summary_role, to_qt(summary).simplified());
  item->setData(0, entry_role, static_cast<int>(entries_.size()));
  QTreeWidgetItem& heading =
      *headings_
           .find(preset != nullptr && entry.kind == Kind::built_in ? std::string_view(preset->group)
                                                                   : users_group.name)
           ->second;
  entries_.push_back(std::move(entry));
  heading.insertChild(at_top ? 0 : heading.childCount(), item);
  heading.setExpanded(true);
  item->setExpanded(choice != nullptr);
  return item;
}

std::vector<QTreeWidgetItem*> PresetTree::entry_items() const {
  std::vector<QTreeWidgetItem*> items;
  for (QTreeWidgetItemIterator item(tree_); *item != nullptr; ++item) {
    if (is_an_entry(**item)) {
      items.push_back(*item);
    }
  }
  return items;
}

void PresetTree::untick_all_but(const std::function<bool(const std::string& shape)>& stays) {
  {
    const QSignalBlocker quiet(this);
    for (QTreeWidgetItem* item : entry_items()) {
      if (item->checkState(0) == Qt::Checked &&
          (entry_of(*item).kind != Kind::shape || !stays(entry_of(*item).name))) {
        item->setCheckState(0, Qt::Unchecked);
        item->setExpanded(false);
      }
    }
  }
  emit changed();
}

void PresetTree::add_ticked(Entry entry) {
  {
    const QSignalBlocker quiet(this);
    search_->clear();
    for (const QTreeWidgetItem* item : entry_items()) {
      if (const Entry& old = entry_of(*item);
          old.kind == entry.kind && old.name == entry.name && old.text == entry.text) {
        delete item;
      }
    }
    const PresetChoice usual;
    add_entry(std::move(entry), &usual, true);
    tree_->scrollToTop();
  }
  emit changed();
}

void PresetTree::add_import(const std::shared_ptr<const Preset>& preset, const std::string& text) {
  add_ticked({Kind::import, preset->name, preset, text});
}

void PresetTree::add_shape(const std::string& text) {
  add_ticked({Kind::shape, text});
}

void PresetTree::add_saved(const Preset& preset) {
  for (const QTreeWidgetItem* item : entry_items()) {
    if (entry_of(*item).kind == Kind::saved && entry_of(*item).name == preset.name) {
      delete item;
    }
  }
  tree_->scrollToItem(
      add_entry({Kind::saved, preset.name, std::make_shared<const Preset>(preset)}, nullptr));
  emit changed();
}

std::vector<UserEntry> PresetTree::user_entries() const {
  std::vector<UserEntry> entries;
  for (const QTreeWidgetItem* item : entry_items()) {
    if (const Entry& entry = entry_of(*item);
        entry.kind == Kind::shape || entry.kind == Kind::import) {
      entries.push_back({entry.kind == Kind::shape, entry.name, entry.text,
                         item->checkState(0) == Qt::Checked, ticked_children(*item)});
    }
  }
  return entries;
}

void PresetTree::restore(const UserEntry& entry) {
  const PresetChoice choice{entry.name, entry.ops};
  if (!entry.is_shape && entry.text.empty()) {
    throw InputError("its copy in the data folder is gone");
  }
  add_entry({entry.is_shape ? Kind::shape : Kind::import, entry.name,
             entry.is_shape ? nullptr
                            : std::make_shared<const Preset>(parse_preset(entry.name, entry.text)),
             entry.text},
            entry.is_ticked ? &choice : nullptr);
}

const PresetTree::Entry& PresetTree::entry_of(const QTreeWidgetItem& item) const {
  return entries_.at(item.data(0, entry_role).toInt());
}

void PresetTree::show_menu(QPoint place) {
  const QTreeWidgetItem* const item = tree_->itemAt(place);
  if (item && is_an_entry(*item) && entry_of(*item).kind != Kind::built_in) {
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
    if (item->parent() == nullptr) {
      return;
    }
    if (QTreeWidgetItem* const preset = item->parent(); is_an_entry(*preset)) {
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
    return item.text(0) + ' ' + item.toolTip(0) + ' ' + item.data(0, summary_role).toString();
  };
  const auto matches = [&](const QString& haystack) {
    return std::ranges::all_of(
        words, [&](const QString& word) { return haystack.contains(word, Qt::CaseInsensitive); });
  };
  for (const auto& [name, heading] : headings_) {
    heading->setHidden(!words.empty());
  }
  for (QTreeWidgetItem* item : entry_items()) {
    QTreeWidgetItem& top = *item;
    bool any = matches(about(top) + about(*top.parent()));
    for (int j = 0; j < top.childCount(); ++j) {
      top.child(j)->setHidden(!matches(about(top) + about(*top.child(j))));
      any = any || !top.child(j)->isHidden();
    }
    top.setHidden(!any);
    top.parent()->setHidden(top.parent()->isHidden() && !any);
    top.setExpanded(words.empty() ? top.checkState(0) == Qt::Checked : any);
  }
}

Selection PresetTree::selection() const {
  Selection selection{.choices = {.ops = shape_ops_}};
  for (const QTreeWidgetItem* item : entry_items()) {
    const Entry& entry = entry_of(*item);
    if (item->checkState(0) == Qt::Checked && entry.kind == Kind::shape) {
      selection.shapes.push_back(entry.name);
    } else if (item->checkState(0) == Qt::Checked) {
      selection.presets.push_back({entry.name, ticked_children(*item),
                                   entry.kind == Kind::import ? entry.preset : nullptr});
    }
  }
  return selection;
}

}  // namespace opscope::gui
