#include "engine/document/arranged_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "engine/base/text.h"
#include "engine/document/heading.h"
#include "engine/document/prose.h"

namespace opscope {
namespace {

constexpr std::size_t bars_on_a_slide = 24;

bool is_shown(const std::optional<std::size_t>& position, const Listing& listing) {
  return !position || listing.places[*position].has_value();
}

/// Empty if it has no bar of a case that is shown.
std::optional<std::size_t> first_place(const BarGroup& group, const Listing& listing) {
  std::optional<std::size_t> first;
  for (const Bar& bar : group.bars) {
    if (bar.position && listing.places[*bar.position]) {
      first = std::min(first.value_or(listing.places.size()), *listing.places[*bar.position]);
    }
  }
  return first;
}

bool has_a_case(const BarGroup& group) {
  return std::ranges::any_of(group.bars, [](const Bar& bar) { return bar.position.has_value(); });
}

/// " in 1 of 14; 13 unsupported", for a bar that rests on only some of its layers.
std::string partial_words(const std::vector<const Bar*>& members, std::size_t used, bool is_rough) {
  std::map<std::string, std::size_t> reasons;
  for (const Bar* bar : members) {
    if (!bar->alarms && (!bar->value || (bar->disturbed && !is_rough))) {
      ++reasons[bar->value ? "disturbed" : bar->text];
    }
  }
  reasons.erase("");
  std::string words = fmt::format(" in {} of {}", used, members.size());
  for (const auto& [reason, count] : reasons) {
    words += fmt::format("; {} {}", count, reason);
  }
  return used < members.size() ? words : "";
}

Bar combined_bar(const Chart& chart, const std::vector<const Bar*>& members,
                 const RowSubjects& cases) {
  Bar whole{.series = members.front()->series};
  std::array parts{Combined(chart.combine), Combined(chart.combine), Combined(chart.combine)};
  // A mean can do without a disturbed time if it has others, and a sum cannot.
  const bool is_rough =
      chart.combine != Combine::geomean ||
      std::ranges::none_of(members, [](const Bar* bar) { return bar->value && !bar->disturbed; });
  std::size_t failed = 0;
  for (const Bar* bar : members) {
    failed += bar->alarms ? 1 : 0;
    if (bar->value && (!bar->disturbed || is_rough)) {
      const std::int64_t count = cases.count(*bar->position);
      parts[0].add(*bar->value, count);
      parts[1].add(bar->low, count);
      parts[2].add(bar->high, count);
      whole.inexact = whole.inexact || bar->inexact;
      whole.disturbed = whole.disturbed || bar->disturbed;
    }
  }
  std::vector<std::string> texts;
  if (const std::size_t size = parts[0].size(); size > 0) {
    std::tie(whole.value, whole.low, whole.high) =
        std::tuple(parts[0].value(), parts[1].value(), parts[2].value());
    texts.push_back(marked(chart.write(*whole.value), whole.inexact, whole.disturbed) +
                    partial_words(members, size, is_rough));
  } else if (failed == 0) {
    texts.push_back(members.front()->text);
  }
  if (failed > 0) {
    texts.push_back(fmt::format("{} failed", failed));
  }
  whole.text = join(texts, "; ");
  whole.alarms = failed > 0;
  return whole;
}

void summarise_groups(Chart& chart, const Listing& listing, const RowSubjects& cases) {
  std::map<std::string_view, std::size_t> numbers;
  std::vector<BarGroup> groups;
  std::map<std::pair<std::size_t, std::size_t>, std::vector<const Bar*>> members;
  for (const BarGroup& layer : chart.groups) {
    for (const Bar& bar : layer.bars) {
      if (bar.position) {
        const std::string& name = listing.groups[*bar.position];
        const auto [number, is_new] = numbers.try_emplace(name, groups.size());
        groups.resize(numbers.size(), {name});
        members[{number->second, bar.series}].push_back(&bar);
      }
    }
  }
  for (const auto& [place, bars] : members) {
    groups[place.first].bars.push_back(combined_bar(chart, bars, cases));
  }
  chart.groups = std::move(groups);
  chart.is_summary = true;
}

/// That of its longest bar.
std::optional<double> length_of(const BarGroup& group) {
  return std::ranges::max_element(group.bars, {}, &Bar::value)->value;
}

/// Whether it has a bar for each case, from the longest to the shortest.
bool is_a_ranking(const Chart& chart) {
  const auto has_one_bar = [](const BarGroup& group) { return group.bars.size() == 1; };
  return std::ranges::all_of(chart.groups, has_one_bar) &&
         std::ranges::is_sorted(chart.groups, std::greater(), length_of);
}

void arrange_cases(Chart& chart, const Listing& listing, const RowSubjects& cases) {
  const Arrangement& wanted = listing.arrangement;
  std::erase_if(chart.groups, [&](const BarGroup& group) {
    return has_a_case(group) ? !first_place(group, listing) : !listing.note.empty();
  });
  for (BarGroup& group : chart.groups) {
    std::erase_if(group.bars, [&](const Bar& bar) { return !is_shown(bar.position, listing); });
  }
  if (!wanted.sort_by.empty() || wanted.top > 0) {
    std::ranges::stable_sort(chart.groups, {}, [&](const BarGroup& group) {
      return first_place(group, listing).value_or(listing.places.size());
    });
  }
  if (wanted.is_summary() && chart.combine != Combine::none) {
    const bool stays_ranked = wanted.sort_by.empty() && is_a_ranking(chart);
    summarise_groups(chart, listing, cases);
    if (stays_ranked) {
      std::ranges::stable_sort(chart.groups, std::greater(), length_of);
    }
  }
}

void arrange_sums(Chart& chart, const Arrangement& wanted) {
  for (BarGroup& group : chart.groups) {
    std::erase_if(group.bars, [&](const Bar& bar) {
      return !matches(group.label + ' ' + (bar.parts.empty() ? chart.series[bar.series] : ""),
                      wanted);
    });
  }
  std::erase_if(chart.groups, [](const BarGroup& group) { return group.bars.empty(); });
  if (!wanted.sort_by.empty() || wanted.top > 0) {
    const double sign = wanted.descending || wanted.sort_by.empty() ? -1 : 1;
    std::ranges::stable_sort(chart.groups, {}, [&](const BarGroup& group) {
      return sign * group.bars.front().value.value_or(0);
    });
  }
  if (wanted.top > 0 && chart.groups.size() > wanted.top) {
    chart.groups.resize(wanted.top);
  }
}

std::string how_combined(Combine way) {
  if (way == Combine::geomean) {
    return "Each bar is the geomean of its layers";
  }
  return way == Combine::sum ? "Each bar is the sum of its layers"
                             : "Each bar is the sum of its layers, with their counts";
}

}  // namespace

Chart arrange(Chart chart, const Listing& listing, const RowSubjects& cases) {
  const std::size_t all_marks = chart.item_count();
  bool follows_listing = std::ranges::any_of(chart.groups, has_a_case);
  if (follows_listing) {
    arrange_cases(chart, listing, cases);
  } else {
    arrange_sums(chart, listing.arrangement);
  }
  for (Line& line : chart.lines) {
    std::erase_if(line.points, [&](const Point& point) {
      follows_listing = follows_listing || point.position.has_value();
      return !is_shown(point.position, listing);
    });
  }
  follows_listing = follows_listing || !chart.tiles.empty();
  std::erase_if(chart.tiles, [&](const Tile& tile) { return !is_shown(tile.position, listing); });
  std::vector<std::string> notes{chart.subtitle, chart.note_on_disturbed(),
                                 chart.is_summary ? how_combined(chart.combine) : "",
                                 follows_listing ? listing.note : ""};
  std::erase(notes, "");
  chart.subtitle = join(notes, ". ");
  const bool is_a_part = chart.is_summary ? !listing.note.empty() : chart.item_count() < all_marks;
  if (chart.finding.empty() || is_a_part) {
    head_a_part(chart, {});
  }
  return chart;
}

Grouping grouping_for_a_slide(const Chart& chart, const RowSubjects& cases) {
  if (chart.combine == Combine::none || chart.bar_count() <= bars_on_a_slide) {
    return Grouping::none;
  }
  for (const Grouping grouping : {Grouping::layer, Grouping::kind, Grouping::op}) {
    const std::vector<std::string> names = cases.groups(grouping);
    std::set<std::pair<std::string_view, std::size_t>> bars;
    for (const BarGroup& group : chart.groups) {
      for (const Bar& bar : group.bars) {
        bars.emplace(names[bar.position.value()], bar.series);
      }
    }
    if (bars.size() <= bars_on_a_slide) {
      // One group alone would say no more than the summary does.
      return bars.begin()->first == bars.rbegin()->first ? Grouping::none : grouping;
    }
  }
  return Grouping::none;
}

}  // namespace opscope
