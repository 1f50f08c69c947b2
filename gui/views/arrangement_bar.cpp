#include "gui/views/arrangement_bar.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

#include "gui/views/form_rows.h"

namespace opscope::gui {

ArrangementBar::ArrangementBar()
    : words_(new QLineEdit),
      sorting_(make_compact_box("sort_by", 9)),
      top_(new QSpinBox),
      grouping_(make_compact_box("group_by", 11)),
      back_(new QPushButton("‹ All groups")) {
  words_->setObjectName("row_filter");
  words_->setPlaceholderText("Filter");
  words_->setAccessibleName("Filter the chart and the table");
  words_->setToolTip("Only the cases that have all of these words, such as 3x3 s8");
  words_->setClearButtonEnabled(true);
  sorting_->setToolTip(
      "A click on a column's title also sorts, and a second one turns the order round");
  top_->setObjectName("top");
  top_->setRange(0, 9999);
  top_->setSingleStep(5);
  top_->setSpecialValueText("All");
  top_->setKeyboardTracking(false);
  top_->setToolTip("Only the first layers in this order. Without an order, the costliest");
  for (const std::string_view title : grouping_titles) {
    grouping_->addItem(to_qt(title));
  }
  fit_list_to_items(*grouping_);
  back_->setObjectName("all_groups");
  back_->hide();

  auto* const layout = new QHBoxLayout(this);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->addWidget(words_, 1);
  for (const auto& [label, field] : {std::pair<const char*, QWidget*>{"Sort", sorting_},
                                     {"Top", top_},
                                     {"Group by", grouping_}}) {
    layout->addWidget(make_buddy(label, field));
    layout->addWidget(field);
  }
  layout->addWidget(back_);

  typing_.setSingleShot(true);
  typing_.setInterval(200);
  connect(words_, &QLineEdit::textChanged, &typing_, qOverload<>(&QTimer::start));
  connect(&typing_, &QTimer::timeout, this, [this] {
    arrangement_.words = words_->text().toStdString();
    emit changed();
  });
  connect(sorting_, &QComboBox::currentIndexChanged, this, [this](int index) {
    sort_by(index == 0 ? "" : sorting_->currentText().toStdString(),
            sorting_->currentData().toBool());
  });
  connect(top_, &QSpinBox::valueChanged, this, [this](int top) {
    arrangement_.top = top;
    emit changed();
  });
  connect(grouping_, &QComboBox::currentIndexChanged, this, [this](int index) {
    arrangement_.grouping = static_cast<Grouping>(index);
    open_group("");
  });
  connect(back_, &QPushButton::clicked, this, [this] { open_group(""); });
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
  // Each item's data says whether it starts with the largest. An open list must not be rebuilt.
  QList<std::pair<QString, bool>> items{{"As listed", true}};
  for (const Column& column : listing.table->columns) {
    items.append({to_qt(column.title), column.numeric && items.size() > 1});
  }
  for (int i = 0; i < std::max<int>(items.size(), sorting_->count()); ++i) {
    if (i >= items.size() || sorting_->itemText(i) != items[i].first) {
      sorting_->clear();
      for (const auto& [title, descending] : items) {
        sorting_->addItem(title, descending);
      }
      fit_list_to_items(*sorting_);
      break;
    }
  }
  sorting_->setCurrentIndex(std::max(sorting_->findText(to_qt(arrangement_.sort_by)), 0));
}

void ArrangementBar::sort_by(const std::string& title, bool descending) {
  arrangement_.sort_by = title;
  arrangement_.descending = descending;
  emit changed();
}

void ArrangementBar::open_group(const std::string& name) {
  arrangement_.opened = name;
  emit changed();
}

}  // namespace opscope::gui
