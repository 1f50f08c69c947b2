#include "gui/views/preset_tree.h"

#include <QLineEdit>
#include <QTreeWidget>
#include <QVBoxLayout>

#include "engine/base/names.h"
#include "engine/problem/operator.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

/// The preset's or op's name, or the shape's text.
constexpr int name_role = Qt::UserRole;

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

}  // namespace

PresetTree::PresetTree(const Selection& selection)
    : tree_(new QTreeWidget), shape_ops_(names_of(selection.choices.ops, to_lower)) {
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

  for (const std::string& shape : selection.shapes) {
    tree_->addTopLevelItem(make_item(shape, shape, shape, true));
  }
  for (const Preset& preset : builtin_presets()) {
    const auto choice = std::ranges::find(selection.presets, preset.name,
                                          [](const PresetChoice& p) { return to_lower(p.name); });
    add_preset(choice == selection.presets.end() ? nullptr : &*choice, preset);
  }
  connect(tree_, &QTreeWidget::itemChanged, this, &PresetTree::follow_tick);
  connect(search_box, &QLineEdit::textChanged, this, &PresetTree::search);
}

void PresetTree::add_preset(const PresetChoice* choice, const Preset& preset) {
  std::vector<std::string> ticked;
  if (choice) {
    ticked = choice->ops.empty() ? shape_ops_ : choice->ops;
    ticked = ticked.empty() ? preset.default_ops() : ticked;
  }
  const std::string help =
      preset.name + ": " + preset.description + "\nFrom " + preset.source + ".";
  QTreeWidgetItem* const item = make_item(preset.title, preset.name, help, false);
  for (const std::string& op : preset.possible_ops()) {
    item->addChild(make_item(find_operator(op).title(), op, op, contains(ticked, op)));
  }
  item->setCheckState(0, ticked_children(*item).empty() ? Qt::Unchecked : Qt::Checked);
  tree_->addTopLevelItem(item);
  item->setExpanded(choice != nullptr);
}

void PresetTree::follow_tick(QTreeWidgetItem* item) {
  {
    const QSignalBlocker quiet(tree_);
    if (QTreeWidgetItem* const preset = item->parent()) {
      preset->setCheckState(0, ticked_children(*preset).empty() ? Qt::Unchecked : Qt::Checked);
    }
    const bool ticked = item->checkState(0) == Qt::Checked;
    for (int i = 0; i < item->childCount(); ++i) {
      const bool usual =
          contains(find_preset(name_in(*item)).default_ops(), name_in(*item->child(i)));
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
    if (item.checkState(0) == Qt::Checked && item.childCount() == 0) {
      selection.shapes.push_back(name_in(item));
    } else if (item.checkState(0) == Qt::Checked) {
      selection.presets.push_back({name_in(item), ticked_children(item)});
    }
  }
  return selection;
}

}  // namespace opscope::gui
