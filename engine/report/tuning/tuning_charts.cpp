#include "engine/report/tuning/tuning_charts.h"

#include <fmt/format.h>

#include <set>

#include "engine/report/cells.h"

namespace opscope {
namespace {

constexpr const char* from_the_search =
    "From short timings in turn. Those far behind got few of them";

Chart tuning_chart(const Run& run, const TunedShape& shape, const std::string& name) {
  const Case& one = run.cases[shape.entries.front().position];
  return {.name = name,
          .title = fmt::format("The combinations of {} on {}", one.impl, shape_title(run, shape)),
          .names_its_subject = true,
          .subtitle = shape.is_explored ? "" : from_the_search,
          .finding = best_words(run, shape)};
}

Chart combination_ranking(const Run& run, const TunedShape& shape, const std::string& name) {
  Chart chart = tuning_chart(run, shape, name);
  chart.id = "combinations";
  chart.axis = "Time over the best one's (lower is better)";
  chart.series = {run.cases[shape.entries.front().position].impl};
  for (const TunedShape::Entry& entry : shape.entries) {
    Bar bar{.position = shape.is_explored ? std::optional(entry.position) : std::nullopt,
            .text = standing_of(shape, entry),
            .alarms = is_failure(entry.trial.status)};
    if (entry.has_time()) {
      bar.value = bar.low = bar.high = 1 + shape.loss_of(entry);
    } else if (is_failure(entry.trial.status) || entry.trial.status == Status::unsupported) {
      bar.text += ": " + entry.trial.reason;
    }
    chart.groups.push_back({entry.trial.combination, {bar}});
  }
  return chart;
}

/// Those with several values, ascending. The ones with the most come first.
Tuning varied_parameters(const TunedShape& shape) {
  Tuning all = parameters_in(shape.entries.front().trial.combination);
  for (const TunedShape::Entry& entry : shape.entries) {
    for (const auto& [name, values] : parameters_in(entry.trial.combination)) {
      if (const auto same = std::ranges::find(all, name, &TunedParameter::name);
          same != all.end()) {
        add_once(same->values, values.front());
        std::ranges::sort(same->values);
      }
    }
  }
  std::erase_if(all, [](const TunedParameter& one) { return one.values.size() < 2; });
  std::ranges::stable_sort(all, std::greater(),
                           [](const TunedParameter& one) { return one.values.size(); });
  return all;
}

Chart combination_map(const Run& run, const TunedShape& shape, const std::string& name) {
  const Tuning varied = varied_parameters(shape);
  const auto as_text = [](std::int64_t value) { return std::to_string(value); };
  Chart chart = tuning_chart(run, shape, name);
  chart.kind = Chart::Kind::heat_map;
  chart.id = "combination-map";
  chart.axis = "Speed in % of the best one's";
  chart.x_axis = varied[0].name;
  chart.y_axis = varied[1].name;
  chart.column_names = names_of(varied[0].values, as_text);
  chart.row_names = names_of(varied[1].values, as_text);
  if (varied.size() > 2) {
    const auto others = names_of(std::span(varied).subspan(2), &TunedParameter::name);
    chart.subtitle += (shape.is_explored ? "" : ". ") + ("Each is at its best " + listed(others));
  }
  std::set<std::pair<std::size_t, std::size_t>> filled;
  for (const TunedShape::Entry& entry : shape.entries) {
    const Tuning own = parameters_in(entry.trial.combination);
    const auto index_on = [&](const TunedParameter& axis) -> std::size_t {
      const auto same = std::ranges::find(own, axis.name, &TunedParameter::name);
      return same == own.end()
                 ? 0
                 : std::ranges::find(axis.values, same->values[0]) - axis.values.begin();
    };
    if (filled.emplace(index_on(varied[0]), index_on(varied[1])).second) {
      chart.tiles.push_back(
          {entry.position, index_on(varied[0]), index_on(varied[1]),
           entry.has_time() ? std::optional(100 / (1 + shape.loss_of(entry))) : std::nullopt,
           standing_of(shape, entry)});
    }
  }
  return chart;
}

}  // namespace

std::string shape_title(const Run& run, const TunedShape& shape) {
  Case one = run.cases[shape.entries.front().position];
  one.variant.algorithm.clear();
  return std::string(trim(one.name + ' ' + one.problem.dtype_label() + ' ' + one.variant.label()));
}

std::string best_words(const Run& run, const TunedShape& shape) {
  const TunedShape::Entry* const best = shape.best();
  const Result* const result = best ? run.timed(best->position) : nullptr;
  return result == nullptr
             ? ""
             : fmt::format("On {}, {} is fastest with {}, at {}.", shape_title(run, shape),
                           run.cases[best->position].impl, best->trial.combination,
                           marked(format_time(result->timing->median_us), *result));
}

std::string standing_of(const TunedShape& shape, const TunedShape::Entry& entry) {
  if (!entry.has_time()) {
    return is_valid(entry.trial.status) ? entry.trial.reason
                                        : std::string(name_of(entry.trial.status));
  }
  return &entry == shape.best() ? "best" : '+' + format_percent(shape.loss_of(entry));
}

void offer_tuning_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  constexpr std::size_t most_shapes = 12;
  for (const TunedKernel& kernel : analysis.tunings) {
    for (const TunedShape& shape :
         std::span(kernel.shapes).first(std::min(kernel.shapes.size(), most_shapes))) {
      const std::string subject = shape_title(analysis.run, shape) + ", " +
                                  analysis.run.cases[shape.entries.front().position].impl;
      const auto offer = [&](const std::string& name, auto make) {
        offers.push_back({name, [=](const RunAnalysis& now) { return make(now.run, shape, name); },
                          ChartOffer::Claim::strong});
      };
      offer("Ranking: " + subject, combination_ranking);
      if (varied_parameters(shape).size() > 1) {
        offer("Heat map: " + subject, combination_map);
      }
    }
  }
}

}  // namespace opscope
