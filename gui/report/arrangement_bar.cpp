#include "gui/report/arrangement_bar.h"

#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {

ArrangementBar::ArrangementBar()
    : words_(make_search_field("row_filter", "Filter")),
      sorting_(make_compact_box("sort_by", 9)),
      top_(named("top", new QSpinBox)),
      grouping_(make_compact_box("group_by", 11)),
      back_(make_button("all_groups", "‹ All groups", this, [this] { open_group(""); })) {
  words_->setAccessibleName("Filter the chart and the table");
  words_->setToolTip("Only the cases that have all of these words, such as 3x3 s8");
  sorting_->setToolTip(
      "A click on a column's title also sorts, and a second one turns the order round");
  top_->setRange(0, 9999);
  top_->setSingleStep(5);
  top_->setSpecialValueText("All");
  top_->setKeyboardTracking(false);
  top_->setToolTip("Only the first layers in this order. Without an order, the costliest");
  add_items(*grouping_, grouping_titles);
  fit_list_to_items(*grouping_);
  back_->hide();
  set_layout(this, make_row({{words_, 1},
                             make_buddy("Sort", sorting_),
                             sorting_,
                             make_buddy("Top", top_),
                             top_,
                             make_buddy("Group by", grouping_),
                             grouping_,
                             back_}));

  connect(words_, &QLineEdit::textChanged, &typing_, qOverload<>(&QTimer::start));
  call_after_pause(typing_, 200, this, [this] {
    arrangement_.words = words_->text().toStdString();
    emit changed();
  });
  connect(sorting_, &QComboBox::currentIndexChanged, this, [this](int index) {
    const QVariantList item = sorting_->itemData(index).toList();
    sort_by(item.value(0).toString().toStdString(), item.value(1).toBool());
  });
  connect(top_, &QSpinBox::valueChanged, this, [this](int top) {
    arrangement_.top = top;
    emit changed();
  });
  connect(grouping_, &QComboBox::currentIndexChanged, this, [this](int index) {
    arrangement_.grouping = static_cast<Grouping>(index);
    open_group("");
  });
}

void ArrangementBar::show_listing(const Listing& listing, bool replaces_choices) {
  const std::array quiet{QSignalBlocker(words_), QSignalBlocker(sorting_), QSignalBlocker(top_),
                         QSignalBlocker(grouping_)};
  if (replaces_choices) {
    arrangement_ = listing.arrangement;
    typing_.stop();
    words_->setText(to_qt(arrangement_.words));
    top_->setValue(static_cast<int>(arrangement_.top));
    grouping_->setCurrentIndex(static_cast<int>(arrangement_.grouping));
  }
  back_->setVisible(!arrangement_.opened.empty());
  // Each item's data has the column's id, and whether it starts with the largest.
  QList<std::pair<QString, QVariantList>> items{{"As listed", {"", true}}};
  for (const Column& column : listing.table->columns) {
    items.append({to_qt(column.title), {to_qt(column.id), column.numeric && items.size() > 1}});
  }
  // An open list must not be rebuilt.
  for (int i = 0; i < std::max<int>(items.size(), sorting_->count()); ++i) {
    if (i >= items.size() || sorting_->itemText(i) != items[i].first) {
      sorting_->clear();
      for (const auto& [title, choice] : items) {
        sorting_->addItem(title, choice);
      }
      fit_list_to_items(*sorting_);
      break;
    }
  }
  const std::optional<std::size_t> sorted = listing.table->column_of(arrangement_.sort_by);
  sorting_->setCurrentIndex(sorted ? static_cast<int>(*sorted) + 1 : 0);
}

void ArrangementBar::sort_by(const std::string& id, bool descending) {
  arrangement_.sort_by = id;
  arrangement_.descending = descending;
  emit changed();
}

void ArrangementBar::open_group(const std::string& name) {
  arrangement_.opened = name;
  emit changed();
}

}  // namespace opscope::gui
