#include "engine/report/comparison/comparison_report.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/render/terminal.h"
#include "engine/report/cells.h"
#include "engine/report/comparison/totals.h"
#include "engine/report/plotting.h"
#include "engine/report/roofline/roofline_chart.h"
#include "engine/report/set_up.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// Null where there is no ratio worth showing.
const Judgement* shown(const ComparisonRow& row) {
  return row.judgement && !row.disturbed ? &*row.judgement : nullptr;
}

/// "slower", "unclear: no change beyond ±8%" or "disturbed".
Cell verdict_cell(const ComparisonRow& row) {
  const bool is_unclear = row.change() == Change::unclear && !row.disturbed;
  const std::string detail = is_unclear ? ": " + row.judgement->finding() : "";
  return {.text = row.judgement && !is_unclear ? row.judgement->finding()
                                               : std::string(name_of(row.change())) + detail,
          .alarms = row.newly_failed || row.change() == Change::slower,
          .detail_bytes = static_cast<std::uint16_t>(detail.size())};
}

/// That of a disturbed case is marked as rough.
Cell speed_up_cell(const ComparisonRow& row) {
  if (!row.judgement) {
    return {};
  }
  const double speed = 1 / row.judgement->ratio;
  Cell cell{(row.disturbed ? "~" : "") + format_speedup(speed), speed};
  cell.disturbed = row.disturbed;
  return cell;
}

/// Without the one that the verdict has said.
std::vector<std::string> other_notes(const ComparisonRow& row) {
  std::vector<std::string> notes = row.notes;
  if (row.judgement) {
    std::erase(notes, row.judgement->finding());
    if (row.judgement->pairs > 0) {
      notes.insert(notes.begin(), counted(row.judgement->pairs, "pair"));
    }
  }
  return notes;
}

/// A line on where the intervals come from.
std::string basis_of(const Comparison& comparison) {
  if (comparison.paired) {
    return "The two sides took turns, in fresh pairs of workers.\n";
  }
  return comparison.with_precedents == 0
             ? ""
             : fmt::format("The drift of {} is known from identical runs in the history.\n",
                           counted(comparison.with_precedents, "case"));
}

}  // namespace

ComparisonReport::ComparisonReport(RunComparisons compared) : compared_(std::move(compared)) {
  std::vector<Case> cases;
  for (std::size_t i = 0; i < compared_.comparisons.size(); ++i) {
    for (std::size_t row = 0; row < compared_.comparisons[i].rows.size(); ++row) {
      Case& one = cases.emplace_back(case_of(entries_.emplace_back(Entry{i, row})));
      const Comparison& comparison = compared_.comparisons[i];
      one.impl = comparison.across_devices && !comparison.paired ? "" : one.impl;
    }
  }
  for (std::size_t i = 0; std::string & name : distinct_names(cases)) {
    entries_[i++].label = std::move(name);
  }
  name_opponents();
  const bool has_totals = !headline_totals().empty();
  std::ranges::stable_sort(entries_, std::greater(), [&](const Entry& entry) {
    const ComparisonRow& row = row_of(entry);
    if (!row.judgement) {
      return std::pair(false, -1.0);
    }
    return std::pair(!row.disturbed, has_totals ? std::abs(row.change_us) : row.judgement->ratio);
  });
  sides_ = sides_by_case();
}

void ComparisonReport::name_opponents() {
  std::map<std::pair<std::size_t, std::string>, std::vector<Entry*>> alike;
  for (Entry& entry : entries_) {
    if (compared_.comparisons[entry.comparison].paired) {
      alike[{entry.comparison, row_of(entry).key}].push_back(&entry);
    }
  }
  for (const auto& [key, entries] : alike) {
    std::vector<std::size_t> positions(entries.size());
    std::ranges::transform(entries, positions.begin(),
                           [&](const Entry* entry) { return row_of(*entry).b.value(); });
    const VariantLabels opponents = variant_labels(compared_.runs[key.first + 1].cases, positions);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i]->label += opponents.each[i].empty() ? "" : " → " + plain_words(opponents.each[i]);
    }
  }
}

const ComparisonRow& ComparisonReport::row_of(const Entry& entry) const {
  return compared_.comparisons[entry.comparison].rows[entry.row];
}

const Case& ComparisonReport::case_of(const Entry& entry) const {
  const ComparisonRow& row = row_of(entry);
  return row.a ? compared_.runs.front().cases[*row.a]
               : compared_.runs[entry.comparison + 1].cases[*row.b];
}

std::string ComparisonReport::heading(bool with_totals) const {
  const auto title = [](const Run& run) {
    return printable(fmt::format("{} ({})", run_title(run.info), device_label(run.info)));
  };
  std::vector<std::string> parts;
  for (std::size_t i = 0; const Comparison& comparison : compared_.comparisons) {
    std::string text =
        fmt::format("{} against {}\n", title(compared_.runs[++i]), title(compared_.runs.front()));
    text += comparison.differences.empty() ? "The set-up is the same.\n" : "What differs:\n";
    for (const Difference& difference : comparison.differences) {
      text += "  " + printable(difference.describe()) + '\n';
    }
    text += basis_of(comparison);
    for (const TotalChange& total : with_totals ? comparison.totals : std::vector<TotalChange>()) {
      text += printable(describe_total(total)) + '\n';
    }
    parts.push_back(text + comparison.summary() + '\n');
  }
  if (with_totals && compared_.runs.size() > 2) {
    parts.push_back(models_.lines());
  }
  return join(parts, "\n");
}

Table ComparisonReport::table() const {
  const bool several = compared_.comparisons.size() > 1;
  Table table{
      {{"case", "Case"},
       {"verdict", "Verdict", false, "unclear: the noise allows both a change and none",
        Combine::tally},
       {"speed_up", "Speed-up", true, "Against the first run", Combine::geomean, format_speedup},
       {"range", "Range", true, "What the noise allows"},
       {"time_a", fmt::format("Run {}", compared_.runs.front().info.id), true},
       {"time_b", several ? "Time" : fmt::format("Run {}", compared_.runs.back().info.id), true},
       {"change", "Change in all", true, "The time gained or lost, times the layer's count",
        Combine::sum, format_change},
       {"notes", "Notes"}},
      {},
      "case"};
  if (several) {
    table.columns.insert(table.columns.begin() + 1, {"run", "Run", true, "", Combine::split});
  }
  for (const Entry& entry : entries_) {
    const ComparisonRow& row = row_of(entry);
    const Run& later = compared_.runs[entry.comparison + 1];
    const Judgement* const judged = shown(row);
    std::vector<Cell>& own = table.rows.emplace_back(
        std::vector<Cell>{{entry.label},
                          verdict_cell(row),
                          speed_up_cell(row),
                          judged ? Cell{judged->range_text(), 1 / judged->high} : Cell{},
                          cells::time_of(compared_.runs.front().timed(row.a)),
                          cells::time_of(later.timed(row.b)),
                          judged ? Cell{format_change(row.change_us), row.change_us} : Cell{},
                          {join(other_notes(row), "; ")}});
    if (several) {
      own.insert(own.begin() + 1, cells::count(later.info.id));
    }
  }
  return table;
}

std::string ComparisonReport::title() const {
  return (compared_.comparisons.size() > 1 ? "Each run" : run_title(compared_.runs.back().info)) +
         " against " + run_title(compared_.runs.front().info);
}

std::string ComparisonReport::caption() const {
  std::vector<std::string> captions;
  for (const Run& run : compared_.runs) {
    add_once(captions, chart_caption(run));
  }
  if (captions.size() == 1) {
    return captions[0];
  }
  return join(names_of(compared_.runs,
                       [](const Run& run) {
                         return fmt::format("Run {}: {}", run.info.id, chart_caption(run));
                       }),
              ". ");
}

std::vector<const Case*> ComparisonReport::cases() const {
  std::vector<const Case*> all(entries_.size());
  std::ranges::transform(entries_, all.begin(),
                         [&](const Entry& entry) { return &case_of(entry); });
  return all;
}

Chart ComparisonReport::ratio_chart() const {
  constexpr std::array verdicts{Change::faster, Change::slower, Change::same, Change::unclear};
  const bool several = compared_.comparisons.size() > 1;
  Chart chart{.kind = Chart::Kind::speedups,
              .id = "ratio",
              .name = "Speed-up",
              .title = title(),
              .superlative = "does best",
              .caption = caption(),
              .axis = fmt::format("Against run {}", compared_.runs.front().info.id),
              .series = names_of(verdicts, [](Change change) { return name_of(change); }),
              .combine = several ? Combine::none : Combine::geomean,
              .write = format_speedup};
  for (std::size_t position = 0; const Entry& entry : entries_) {
    const ComparisonRow& row = row_of(entry);
    Bar bar{.position = position++,
            .series = verdicts.size() - 1,
            .text = join(row.notes),
            .alarms = row.newly_failed};
    if (const Judgement* const judged = shown(row)) {
      const bool is_changed = judged->change == Change::faster || judged->change == Change::slower;
      const std::string speed = format_speedup(1 / judged->ratio);
      bar.series = std::ranges::find(verdicts, judged->change) - verdicts.begin();
      bar.value = 1 / judged->ratio;
      bar.low = 1 / (judged->has_interval() ? judged->high : judged->ratio);
      bar.high = 1 / (judged->has_interval() ? judged->low : judged->ratio);
      bar.text = marked(is_changed ? speed : fmt::format("{} ({})", name_of(judged->change), speed),
                        row.inexact);
      bar.inexact = row.inexact;
    } else if (row.judgement) {
      bar.value = bar.low = bar.high = 1 / row.judgement->ratio;
      bar.text = marked('~' + format_speedup(bar.low), row.inexact, true);
      bar.disturbed = true;
      bar.inexact = row.inexact;
    }
    const std::int64_t id = compared_.runs[entry.comparison + 1].info.id;
    chart.groups.push_back({entry.label + (several ? fmt::format(", run {}", id) : ""), {bar}});
  }
  return chart;
}

std::vector<const TotalChange*> ComparisonReport::headline_totals() const {
  std::vector<const TotalChange*> totals;
  for (const TotalChange& total : compared_.comparisons.back().totals) {
    if (total.judgement && (totals.empty() || totals.back()->network != total.network ||
                            totals.back()->dtypes != total.dtypes)) {
      totals.push_back(&total);
    }
  }
  return totals;
}

Chart ComparisonReport::waterfall(const TotalChange& total) const {
  const Run& b = compared_.runs.back();
  Chart chart = waterfall_chart(total, [&](std::size_t position) {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry.comparison + 2 == compared_.runs.size() && row_of(entry).b == position;
    });
    return found == entries_.end() ? std::nullopt
                                   : std::optional<std::size_t>(found - entries_.begin());
  });
  chart.title += fmt::format(", from run {} to run {}", compared_.runs.front().info.id, b.info.id);
  chart.caption = caption();
  return chart;
}

std::map<std::size_t, std::vector<ComparisonReport::Side>> ComparisonReport::sides_by_case() const {
  std::map<std::size_t, std::vector<Side>> sides;
  std::map<std::string, std::size_t> first_of;
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    const Entry& entry = entries_[position];
    const ComparisonRow& row = row_of(entry);
    const std::string name =
        compared_.comparisons[entry.comparison].paired && compared_.runs.size() == 2 ? entry.label
                                                                                     : "";
    const auto [first, is_new] =
        first_of.try_emplace(case_of(entry).key() + case_of(entry).fill + name, position);
    std::vector<Side>& own = sides[first->second];
    if (const Result* const result = compared_.runs.front().timed(row.a); result && is_new) {
      own.push_back({0, result, position});
    }
    if (const Result* const result = compared_.runs[entry.comparison + 1].timed(row.b)) {
      own.push_back({entry.comparison + 1, result, position});
    }
    std::ranges::sort(own, {}, &Side::run);
  }
  return sides;
}

Chart ComparisonReport::times_chart() const {
  double longest = 0;
  for (const auto& [position, sides] : sides_) {
    for (const Side& side : sides) {
      longest = std::max(longest, side.result->timing->median_us);
    }
  }
  const TimeUnit unit = time_unit_for(longest);
  Chart chart{.id = "times",
              .name = "Times",
              .title = "Time per launch",
              .superlative = "takes longest",
              .caption = caption(),
              .axis = fmt::format("Median time in {} (lower is better)", unit.name),
              .series = names_of(compared_.runs, [](const Run& run) {
                return run_title(run.info) + ", " + run.info.device_name;
              })};
  for (const auto& [position, sides] : sides_) {
    BarGroup& group = chart.groups.emplace_back(BarGroup{entries_[position].label});
    for (const auto& [run, result, row] : sides) {
      Bar& bar = group.bars.emplace_back(
          Bar{.position = row, .series = run, .disturbed = result->disturbed});
      set_time(bar, *result->timing, unit.us);
      bar.text = marked(format_time(result->timing->median_us), *result);
    }
    if (sides.empty()) {
      group.bars.push_back({.position = position, .text = join(row_of(entries_[position]).notes)});
    }
  }
  return chart;
}

std::vector<NamedResult> ComparisonReport::results_of(std::size_t position) const {
  for (const auto& [first, sides] : sides_) {
    if (std::ranges::count(sides, position, &Side::position) > 0) {
      return mapped<NamedResult>(sides, [&](const Side& side) {
        return NamedResult{run_title(compared_.runs[side.run].info), side.result};
      });
    }
  }
  return {};
}

Chart ComparisonReport::roofline() const {
  const Run& first = compared_.runs.front();
  const Run& last = compared_.runs.back();
  std::vector<RoofedCase> cases;
  for (std::size_t position = 0; position < entries_.size(); ++position) {
    const ComparisonRow& row = row_of(entries_[position]);
    if (entries_[position].comparison + 2 == compared_.runs.size() && row.b) {
      cases.push_back({*row.b, position, row.a,
                       row.change() == Change::faster || row.change() == Change::slower});
    }
  }
  const Comparison& comparison = compared_.comparisons.back();
  Chart chart = roofline_chart(last, cases, &first);
  chart.title = fmt::format("Roofline of {} over {}", run_title(last.info), run_title(first.info));
  chart.subtitle.insert(0, "An arrow marks each case that clearly moved. ");
  chart.finding =
      fmt::format("{} of {} moved up the roofline, and {} down.", comparison.count(Change::faster),
                  counted(cases.size(), "case"), comparison.count(Change::slower));
  chart.superlative.clear();  // What costs most says nothing of the change.
  chart.caption = caption();
  return chart;
}

std::string ComparisonReport::describe_row(std::size_t position) const {
  const ComparisonRow& row = row_of(entries_.at(position));
  std::vector<std::string> lines{entries_[position].label, verdict_cell(row).text};
  if (shown(row)) {
    lines.back() += ", " + row.judgement->ratio_text();
  } else if (row.judgement) {
    lines.back() += ", " + speed_up_cell(row).text;
  }
  std::ranges::copy(other_notes(row), std::back_inserter(lines));
  return join(lines, "\n");
}

std::string ComparisonReport::text() const {
  const std::string diffs = source_diffs();
  const Table totals = totals_table(compared_);
  return to_text(answer_for(compared_)) + '\n' +
         (totals.rows.empty() ? "" : "Totals\n" + to_text(totals) + '\n') +
         (models_.measures().empty() || compared_.comparisons.front().paired
              ? ""
              : "Models by set-up\n" + to_text(models_.table()) + '\n') +
         heading(false) + '\n' + to_text(table()) + (diffs.empty() ? "" : '\n' + diffs);
}

}  // namespace opscope
