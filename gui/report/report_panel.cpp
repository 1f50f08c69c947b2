#include "gui/report/report_panel.h"

#include <QCheckBox>
#include <set>

#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "gui/charts/chart_view.h"
#include "gui/report/answer_view.h"
#include "gui/report/arrangement_bar.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/table_view.h"

namespace opscope::gui {
namespace {

std::vector<std::string> chart_names(const ReportSource& source) {
  std::vector<std::string> names = names_of(source.contents.charts, &Contents::NamedChart::name);
  for (const ReportSource::CaseChart& chart : source.case_charts) {
    names.push_back(chart.name);
  }
  return names;
}

/// That of the headline, if no chart has the name.
std::size_t chart_number(const ReportSource& source, const std::string& name) {
  const std::vector<std::string> names = chart_names(source);
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? source.contents.headline : found - names.begin();
}

std::string name_of_row(const Table& table, std::size_t row) {
  const std::optional<std::size_t> run = table.column_of("run");
  return table.rows[row].front().text + (run ? '\n' + table.rows[row][*run].text : "");
}

}  // namespace

ReportPanel::ReportPanel(const char* table_name, QWidget* beside, int beside_width)
    : answer_(new AnswerView(make_export_buttons())),
      chart_choice_(make_compact_box("chart_choice", 20)),
      log_scale_(named("log_scale", new QCheckBox("Lo&g"),
                       "A logarithmic axis, which a wide range gets by itself (Ctrl+L)")),
      bar_(new ArrangementBar),
      chart_(new ChartView(
          [this](std::size_t position) { return to_qt(source_->describe_row(position)); })),
      table_(new TableView(table_name)) {
  QSplitter* const across =
      make_splitter(Qt::Horizontal, table_, beside, {1000 - beside_width, beside_width});
  across->setStretchFactor(0, 1);
  across->setCollapsible(0, false);
  QSplitter* const down = make_splitter(Qt::Vertical, chart_, across, {370, 210});
  down->setStretchFactor(0, 2);
  down->setStretchFactor(1, 1);
  QLayout* const controls =
      make_row({make_buddy("&Chart", chart_choice_), chart_choice_, log_scale_, {bar_, 1}});
  chart_choice_->setAccessibleName("Kind of chart");
  set_layout(this, make_column({answer_, controls, {down, 1}}, 4));
  connect_views();
}

QLayout* ReportPanel::make_export_buttons() {
  return make_column(
      {make_button("export_chart", "Export chart…", this, &ReportPanel::ask_and_export_chart),
       make_button("export_table", "Export table…", this, &ReportPanel::ask_and_export_table),
       make_button("export_report", "Export report…", this, &ReportPanel::ask_and_export_report),
       spring},
      2);
}

void ReportPanel::connect_views() {
  connect(chart_choice_, &QComboBox::currentIndexChanged, this, [this] {
    wanted_chart_ = chart_choice_->currentText().toStdString();
    log_values_.reset();
    prepare();
  });
  connect(log_scale_, &QCheckBox::clicked, this, [this](bool is_on) {
    log_values_ = is_on;
    prepare();
  });
  connect(bar_, &ArrangementBar::changed, this, &ReportPanel::prepare);
  connect(answer_, &AnswerView::neighbours_wanted, this, [this] {
    table_->select_row(std::nullopt);
    emit neighbours_wanted();
  });
  connect(answer_, &AnswerView::algorithms_wanted, this, [this] {
    table_->select_row(std::nullopt);
    emit algorithms_wanted();
  });
  connect(answer_, &AnswerView::retake_wanted, this, &ReportPanel::retake_wanted);
  connect(answer_, &AnswerView::unfolded, this, &ReportPanel::unfolded);
  connect(chart_, &ChartView::clicked, this, [this](std::size_t position) {
    const std::vector just_it{position};
    pick_cases(chart_->viewpoint().selected == just_it ? std::vector<std::size_t>() : just_it);
  });
  connect(chart_, &ChartView::picked, this, &ReportPanel::pick_cases);
  connect(chart_, &ChartView::group_clicked, bar_, &ArrangementBar::open_group);
  connect(table_, &TableView::row_opened, this, &ReportPanel::open_row);
  connect(table_, &TableView::sort_wanted, bar_, &ArrangementBar::sort_by);
  connect(table_, &TableView::selection_changed, this, &ReportPanel::follow_selection);
  connect(&tasks_, &TaskQueue::failed, this,
          [this](const QString& message) { emit failed("Export failed: " + message); });
  connect(&tasks_, &TaskQueue::rested, this, &ReportPanel::rested);
}

void ReportPanel::show_new(SourceMaker make) {
  ++report_number_;
  next_is_new_ = true;
  show_newer(std::move(make));
}

void ReportPanel::show_newer(SourceMaker make) {
  next_source_ = std::move(make);
  next_is_new_ = next_is_new_ || !has_report();
  prepare();
}

void ReportPanel::show_again(SourceMaker make) {
  ++report_number_;
  if (wanted_chart_.empty() && has_report()) {
    const QSignalBlocker quiet(chart_choice_);
    chart_choice_->setCurrentIndex(-1);  // The new run has a headline of its own.
  }
  show_newer(std::move(make));
}

void ReportPanel::clear() {
  ++report_number_;
  next_source_ = nullptr;
  table_->select_row(std::nullopt);
  table_->set_rows(std::make_shared<const Table>(), {});
  chart_->set_chart(std::make_shared<const Chart>());
  listing_.reset();
  source_.reset();
}

ReportPanel::Prepared ReportPanel::prepared_from(const SourceMaker& make,
                                                 std::shared_ptr<const ReportSource> source,
                                                 const std::optional<Choices>& choices) {
  try {
    const Stopwatch watch;
    source = make ? freed_elsewhere(std::make_shared<const ReportSource>(make())) : source;
    const Contents& contents = source->contents;
    const Choices chosen = choices.value_or(Choices{{.grouping = contents.grouping}});
    const std::size_t number = chart_number(*source, chosen.chart);
    Listing listing = contents.listing(chosen.arrangement);
    Chart chart =
        number < contents.charts.size()
            ? contents.chart(number, listing)
            : source->case_charts.at(number - contents.charts.size()).make(chosen.position);
    chart.log_values =
        chosen.log_values && chart.offers_log_axis() ? chosen.log_values : chart.log_values;
    listing.table = freed_elsewhere(listing.table);
    return {source, std::make_shared<const Listing>(std::move(listing)),
            freed_elsewhere(std::make_shared<const Chart>(std::move(chart))),
            std::chrono::milliseconds(qRound64(1e3 * watch.seconds()))};
  } catch (const std::exception& error) {
    return {.failure = to_qt(error.what())};
  }
}

void ReportPanel::prepare() {
  is_stale_ = is_preparing_;
  if (is_preparing_ || (!next_source_ && !has_report())) {
    return;
  }
  is_preparing_ = true;
  const bool is_new = std::exchange(next_is_new_, false);
  const Choices choices{bar_->arrangement(), chosen_chart(), log_values_,
                        selected_case().value_or(0)};
  tasks_.add([this, make = std::exchange(next_source_, nullptr), source = source_, is_new, choices,
              number = report_number_](const std::stop_token&) {
    return
        [this, is_new, number,
         prepared = prepared_from(make, source, is_new ? std::nullopt : std::optional(choices))] {
          if (number == report_number_) {
            take_prepared(prepared, is_new);
          }
          is_preparing_ = false;
          if (is_stale_) {
            prepare();
          }
        };
  });
}

void ReportPanel::take_prepared(const Prepared& prepared, bool is_new) {
  if (!prepared.source) {
    clear();
    emit failed(prepared.failure);
    emit shown();
    return;
  }
  const Listing& listing = *prepared.listing;
  if (is_new || listing.arrangement.is_summary() != shows_groups()) {
    table_->select_row(std::nullopt);
  }
  if (!is_new && source_ &&
      (chart_choice_->currentIndex() < 0 ||
       chart_names(*source_) != chart_names(*prepared.source))) {
    offer_charts(*prepared.source, chosen_chart());
  }
  const bool has_news = std::exchange(source_, prepared.source) != prepared.source;
  if (has_news) {
    last_work_ = prepared.work;
    const Answer& answer = source_->contents.answer;
    answer_->show_answer(answer,
                         join(names_of(answer.to_try,
                                       [&](std::size_t position) {
                                         return source_->contents.cases[position]->name;
                                       }),
                              "; "),
                         source_->disturbed);
    source_->on_shown();
  }
  if (is_new) {
    wanted_chart_.clear();
    offer_charts(*source_, "");
    log_values_.reset();
    table_->set_rows(std::make_shared<const Table>(), {});
    chart_->set_chart(std::make_shared<const Chart>());
  }
  show_listing(prepared.listing, is_new);
  // A run's last results may come after its end.
  has_grown_ = is_busy_ || (has_grown_ && !is_new);
  if (has_news && has_grown_ && !is_busy_ && source_->run != nullptr) {
    table_->fit_columns(true);
  }
  table_->show_sorting(bar_->arrangement().sort_by, bar_->arrangement().descending);
  chart_->set_chart(prepared.chart);
  mark_selection();
  log_scale_->setEnabled(prepared.chart->offers_log_axis());
  log_scale_->setChecked(chart_->has_log_values());
  emit shown();
}

std::string ReportPanel::chosen_chart() const {
  return wanted_chart_.empty() ? chart_choice_->currentText().toStdString() : wanted_chart_;
}

/// A comparison numbers its rows anew each time, so there the selection follows their names.
void ReportPanel::show_listing(const std::shared_ptr<const Listing>& listing, bool is_new) {
  std::set<std::string> names;
  if (listing_ && source_->run == nullptr) {
    for (const std::size_t row : table_->selected_rows()) {
      names.insert(name_of_row(*listing_->table, row));
    }
  }
  listing_ = listing;
  bar_->show_listing(*listing, is_new);
  table_->set_rows(listing->table, listing->order);
  if (!names.empty()) {
    std::vector<std::size_t> rows;
    std::ranges::copy_if(listing->order, std::back_inserter(rows), [&](std::size_t row) {
      return names.contains(name_of_row(*listing->table, row));
    });
    std::ranges::sort(rows);
    if (rows != table_->selected_rows()) {
      table_->select_rows(rows);
    }
  }
}

void ReportPanel::offer_charts(const ReportSource& source, const std::string& chosen) {
  const QSignalBlocker quiet(chart_choice_);
  chart_choice_->clear();
  add_items(*chart_choice_, chart_names(source));
  fit_list_to_items(*chart_choice_);
  choose_chart(chart_number(source, chosen));
}

void ReportPanel::choose_chart(std::size_t index) {
  chart_choice_->setCurrentIndex(static_cast<int>(index));
}

void ReportPanel::choose_case_chart(const std::string& id) {
  const auto& charts = source_->case_charts;
  choose_chart(source_->contents.charts.size() +
               (std::ranges::find(charts, id, &ReportSource::CaseChart::id) - charts.begin()));
}

void ReportPanel::set_busy(bool busy) {
  answer_->set_busy(busy);
  if (std::exchange(is_busy_, busy) && !busy && has_grown_) {
    table_->fit_columns(true);
  }
}

bool ReportPanel::is_unfolded() const {
  return answer_->is_unfolded();
}

void ReportPanel::toggle_log_scale() {
  log_scale_->click();
}

std::optional<std::size_t> ReportPanel::selected_case() const {
  return shows_groups() ? std::nullopt : table_->selected_row();
}

std::vector<Case> ReportPanel::cases_to_study() const {
  if (!has_report()) {
    return {};
  }
  const std::optional<std::size_t> selected = selected_case();
  return mapped<Case>(selected ? std::vector{*selected} : source_->contents.answer.to_try,
                      [&](std::size_t position) { return *source_->contents.cases[position]; });
}

/// Of groups, it selects those that have one of them.
void ReportPanel::pick_cases(const std::vector<std::size_t>& positions) {
  std::vector<std::size_t> rows;
  for (const std::size_t position : positions) {
    if (const std::optional<std::size_t> place = listing_->places.at(position)) {
      rows.push_back(listing_->order[*place]);
    }
  }
  table_->select_rows(rows);
}

void ReportPanel::mark_selection() {
  const std::vector<std::size_t> rows = table_->selected_rows();
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; !rows.empty() && position < listing_->places.size(); ++position) {
    const std::optional<std::size_t>& place = listing_->places[position];
    if (place && std::ranges::binary_search(rows, listing_->order[*place])) {
      positions.push_back(position);
    }
  }
  chart_->select(std::move(positions));
}

void ReportPanel::follow_selection() {
  mark_selection();
  if (has_report() && chart_choice_->currentIndex() >= std::ssize(source_->contents.charts)) {
    prepare();
  }
  emit case_selected();
}

void ReportPanel::open_row(std::size_t row) {
  if (shows_groups()) {
    bar_->open_group(listing_->table->rows[row].front().text);
  }
}

}  // namespace opscope::gui
