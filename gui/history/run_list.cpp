#include "gui/history/run_list.h"

#include <QCalendarWidget>
#include <QComboBox>
#include <QDateEdit>
#include <QKeyEvent>
#include <QLineEdit>
#include <set>

#include <fmt/format.h>
#include <QHeaderView>
#include <QScrollBar>
#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/history/run_filter.h"
#include "engine/wording/labels.h"
#include "gui/history/run_card.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/table_view.h"

namespace opscope::gui {
namespace {

/// Its least date stands for none. Its calendar still opens on this month.
class DateFilter : public QDateEdit {
 public:
  DateFilter(const char* name, const char* title, const char* none) {
    setObjectName(name);
    setAccessibleName(title);
    setToolTip("Press Delete for no limit");
    setCalendarPopup(true);
    setDisplayFormat("yyyy-MM-dd");
    setMinimumDate({2000, 1, 1});
    setSpecialValueText(none);
    setDate(minimumDate());
    calendarWidget()->installEventFilter(this);
  }

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override {
    if (event->type() == QEvent::Show && date() == minimumDate()) {
      calendarWidget()->showToday();
    }
    return QDateEdit::eventFilter(watched, event);
  }

  /// Without a date there is no year, month and day to step through.
  bool focusNextPrevChild(bool next) override {
    if (date() == minimumDate()) {
      return QWidget::focusNextPrevChild(next);  // NOLINT(bugprone-parent-virtual-call): on purpose
    }
    return QDateEdit::focusNextPrevChild(next);
  }

  void keyPressEvent(QKeyEvent* event) override {
    if (event->key() == Qt::Key_Delete) {
      setDate(minimumDate());
    } else {
      QDateEdit::keyPressEvent(event);
    }
  }
};

std::string date_in(const QDateEdit& edit) {
  return edit.date() == edit.minimumDate() ? "" : edit.date().toString(Qt::ISODate).toStdString();
}

QComboBox* make_filter_box(const char* name, const char* any) {
  QComboBox* const box = make_compact_box(name, 9);
  box->setAccessibleName(any);
  box->addItem(any);
  return box;
}

struct RunOrder {
  const char* name;
  std::string (*key)(const RunInfo&);  ///< Among equals, the newest comes first.
};

constexpr std::array<RunOrder, 5> run_orders{{
    {"Newest first", [](const RunInfo&) { return std::string(); }},
    {"Oldest first",
     [](const RunInfo& run) { return fmt::format("{} {:020}", run.started_at, run.id); }},
    {"By label",
     [](const RunInfo& run) { return (run.label.empty() ? "1" : "0") + to_lower(run.label); }},
    {"By preset", [](const RunInfo& run) { return join(run.presets); }},
    {"By device", [](const RunInfo& run) { return run.device_name; }},
}};

void offer(QComboBox& box, const std::set<std::string>& names) {
  const QSignalBlocker quiet(&box);
  const QString chosen = box.currentText();
  box.model()->removeRows(1, box.count() - 1);
  add_items(box, names);
  box.setCurrentIndex(std::max(box.findText(chosen), 0));
}

}  // namespace

std::vector<std::int64_t> ids_of(const std::vector<RunInfo>& runs) {
  std::vector<std::int64_t> ids(runs.size());
  std::ranges::transform(runs, ids.begin(), &RunInfo::id);
  return ids;
}

RunList::RunList(const char* table_name, std::filesystem::path history, Chooser first_choice)
    : history_(std::move(history)),
      first_choice_(std::move(first_choice)),
      search_(make_search_field("run_search", "Search")),
      preset_(make_filter_box("preset_filter", "Any preset")),
      device_(make_filter_box("device_filter", "Any device")),
      order_(make_compact_box("run_order", 9)),
      since_(new DateFilter("since", "First day", "Any start")),
      until_(new DateFilter("until", "Last day", "Any end")),
      count_(new QLabel),
      table_(new TableView(table_name)) {
  order_->setAccessibleName("Order");
  add_items(*order_, names_of(run_orders, &RunOrder::name));
  table_->setAccessibleName("Runs");
  table_->horizontalHeader()->hide();
  table_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  table_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->verticalHeader()->setDefaultSectionSize(3 * fontMetrics().height() + 6);
  table_->setItemDelegate(new RunCardDelegate(
      table_, [this](int row) { return RunCard::of(shown_.at(row), digest_of(shown_.at(row))); }));
  QToolButton* const unfold = make_fold_button("run_filters", "Filters");
  QWidget* const filters = make_pane(
      make_column({make_row({preset_, device_}, 2), make_row({since_, until_}, 2), order_}, 2));
  filters->hide();
  set_layout(this, make_column({make_row({{search_, 1}, count_, unfold}, 4), filters, table_}, 2));

  connect(unfold, &QToolButton::toggled, filters, &QWidget::setVisible);
  connect(table_->verticalScrollBar(), &QScrollBar::valueChanged, this, &RunList::read_digests);
  connect(&tasks_, &TaskQueue::rested, this, &RunList::read_digests);
  connect(&tasks_, &TaskQueue::failed, this, [this](const QString& message) {
    choice_ = nullptr;
    emit failed(message);
  });
  connect(search_, &QLineEdit::textChanged, &typing_, qOverload<>(&QTimer::start));
  call_after_pause(typing_, 300, this, &RunList::apply_filters);
  for (const QComboBox* box : {preset_, device_, order_}) {
    connect(box, &QComboBox::currentIndexChanged, this, &RunList::apply_filters);
  }
  for (const QDateEdit* date : {since_, until_}) {
    connect(date, &QDateEdit::dateChanged, this, &RunList::apply_filters);
  }
  connect(table_, &TableView::selection_changed, this, &RunList::selection_changed);
}

void RunList::reload(Chooser choice) {
  if (choice) {
    choice_ = std::move(choice);
  }
  tasks_.cancel();
  tasks_.add([this, choose = choice_ || !selected().empty() ? choice_ : first_choice_](
                 const std::stop_token&) {
    History history(history_, History::Access::read);
    const std::vector<RunInfo> runs = history.list();
    return [this, runs, ids = choose ? choose(runs, history) : std::vector<std::int64_t>()] {
      choice_ = nullptr;
      asked_.clear();
      {
        const QSignalBlocker quiet(this);
        set_runs(runs);
        if (!ids.empty()) {
          select(ids);
        }
      }
      emit listed();
      emit selection_changed();
    };
  });
}

void RunList::set_busy(bool busy) {
  busy_ = busy;
  read_digests();
}

const RunDigest* RunList::digest_of(const RunInfo& run) const {
  const auto found = digests_.find(run.uuid);
  return found == digests_.end() ? nullptr : &found->second;
}

/// Of the runs in view.
void RunList::read_digests() {
  std::vector<RunInfo> wanted;
  for (int row = std::max(table_->rowAt(0), 0);
       !busy_ && !is_working() && isVisible() && row < std::ssize(shown_) &&
       table_->rowViewportPosition(row) < table_->height();
       ++row) {
    if (asked_.insert(shown_[row].uuid).second) {
      wanted.push_back(shown_[row]);
    }
  }
  if (wanted.empty()) {
    return;
  }
  const auto runs = std::make_shared<const std::vector<RunInfo>>(all_);
  for (const RunInfo& run : wanted) {
    tasks_.add([this, run, runs](const std::stop_token& stop) -> TaskQueue::Completion {
      if (busy_ || stop.stop_requested()) {
        return [this, uuid = run.uuid] { asked_.erase(uuid); };
      }
      RunDigest digest{.subject = what_was_run(run)};
      try {
        History history(history_, History::Access::read);
        digest = opscope::digest_of(run, *runs, history, repetitions_);
      } catch (const InputError& error) {
        digest.found = {"Unreadable", error.what(), true};
      }
      return [this, uuid = run.uuid, digest] {
        digests_[uuid] = digest;
        table_->viewport()->update();
      };
    });
  }
  // The rows' texts are for copying and for screen readers.
  tasks_.add([this](const std::stop_token&) { return [this] { show_cards(); }; });
}

void RunList::show_cards() {
  Table table{{{"run", "Run"}}};
  for (const RunInfo& run : shown_) {
    table.rows.push_back({{RunCard::of(run, digest_of(run)).text()}});
  }
  const QSignalBlocker quiet(table_);
  table_->set_table(std::move(table));
}

void RunList::resizeEvent(QResizeEvent* /*event*/) {
  call_later(this, &RunList::read_digests);
}

void RunList::set_runs(std::vector<RunInfo> runs) {
  all_ = std::move(runs);
  std::set<std::string> presets;
  std::set<std::string> devices;
  for (const RunInfo& run : all_) {
    presets.insert(run.presets.begin(), run.presets.end());
    devices.insert(run.device_name);
  }
  offer(*preset_, presets);
  offer(*device_, devices);
  apply_filters();
}

void RunList::apply_filters() {
  const std::vector<std::int64_t> chosen = ids_of(selected());
  shown_ = filter_runs(all_, {search_->text().toStdString(), choice_in(*preset_),
                              choice_in(*device_), date_in(*since_), date_in(*until_)});
  std::ranges::stable_sort(shown_, {}, run_orders.at(order_->currentIndex()).key);
  const std::string all = counted(all_.size(), "run");
  count_->setText(
      to_qt(shown_.size() == all_.size() ? all : std::to_string(shown_.size()) + " of " + all));
  show_cards();
  select_shown(chosen);
  call_later(this, &RunList::read_digests);
}

std::vector<RunInfo> RunList::selected() const {
  std::set<std::int64_t> ids;
  for (const std::size_t row : table_->selected_rows()) {
    ids.insert(shown_[row].id);
  }
  std::vector<RunInfo> runs;
  std::ranges::copy_if(all_, std::back_inserter(runs),
                       [&](const RunInfo& run) { return ids.contains(run.id); });
  return runs;
}

void RunList::select(const std::vector<std::int64_t>& ids) {
  const std::vector<std::int64_t> visible = ids_of(shown_);
  if (!std::ranges::all_of(ids, [&](std::int64_t id) { return contains(visible, id); })) {
    const QSignalBlocker quiet(this);
    search_->clear();
    preset_->setCurrentIndex(0);
    device_->setCurrentIndex(0);
    since_->setDate(since_->minimumDate());
    until_->setDate(until_->minimumDate());
    apply_filters();
  }
  select_shown(ids);
}

void RunList::select_shown(const std::vector<std::int64_t>& ids) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < shown_.size(); ++row) {
    if (contains(ids, shown_[row].id)) {
      rows.push_back(row);
    }
  }
  {
    const QSignalBlocker quiet(table_);
    table_->select_rows(rows);
  }
  emit selection_changed();
}

}  // namespace opscope::gui
