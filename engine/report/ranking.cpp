#include "engine/report/ranking.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/studies.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/table.h"

namespace opscope {
namespace {

double time_or_infinity(const Run& run, std::size_t position) {
  const Result* const result = run.trusted(position);
  return result ? result->timing->median_us : INFINITY;
}

/// Against f32 where that was measured, since it takes in the rounding of the inputs too.
std::string error_text(const Result& result) {
  const auto against_f32 = result.metrics.find("error_vs_f32");
  const std::string inexact = result.verdict.status == Status::inexact ? ", inexact" : "";
  return against_f32 == result.metrics.end()
             ? fmt::format("{:.1e}{}", result.verdict.check.error, inexact)
             : fmt::format("{:.1e} vs f32{}", against_f32->second, inexact);
}

/// "jit:avx2 (first choice)".
std::string label_of(const Run& run, const Ranking& ranking, std::size_t i) {
  const std::size_t position = ranking.positions[i];
  const std::optional<Result>& result = run.results[position];
  if (!ranking.of_algorithms) {
    return plain_words(ranking.labels[i]);
  }
  // The library's name for it carries its numerical notes.
  const std::string name = result && !result->algorithm.empty()
                               ? result->algorithm
                               : run.cases[position].variant.algorithm;
  return name + (is_first_choice(run.cases[position]) ? " (first choice)" : "");
}

/// How the fastest algorithm stands to the one that the library would take. It may be empty.
std::string worth_of_tuning(const Run& run, const Ranking& ranking) {
  const auto first = std::ranges::find_if(ranking.positions, [&](std::size_t position) {
    return is_first_choice(run.cases[position]);
  });
  if (first == ranking.positions.end() || std::isinf(time_or_infinity(run, *first))) {
    return "";
  }
  return first == ranking.positions.begin()
             ? "The library's first choice is the fastest"
             : fmt::format("Beside the library's first choice, the fastest is {}",
                           format_speedup(time_or_infinity(run, *first) /
                                          time_or_infinity(run, ranking.positions.front())));
}

Table ranking_table(const Run& run, const Ranking& ranking) {
  Table table{{{"Rank", true},
               {ranking.of_algorithms ? "Algorithm" : "Configuration"},
               {"Time", true},
               {"Against the best", true},
               {"Workspace", true},
               {"Relative error"}}};
  for (std::size_t i = 0; i < ranking.positions.size(); ++i) {
    const std::optional<Result>& result = run.results[ranking.positions[i]];
    if (run.trusted(ranking.positions[i])) {
      const double us = result->timing->median_us;
      table.rows.push_back(
          {{std::to_string(i + 1)},
           {label_of(run, ranking, i)},
           {format_time(us)},
           {i == 0 ? "" : format_speedup(time_or_infinity(run, ranking.positions[0]) / us)},
           {format_bytes(result->workspace_bytes)},
           {error_text(*result)}});
    } else {
      table.rows.push_back({{},
                            {label_of(run, ranking, i)},
                            {result ? why_untrusted(*result) : "not measured"},
                            {},
                            {},
                            {}});
    }
  }
  return table;
}

Chart ranking_chart(const Run& run) {
  const std::vector<Ranking> rankings = find_rankings(run);
  Chart chart{.id = "ranking",
              .name = "Ranking",
              .title = rankings.size() == 1 ? plain_words(rankings[0].title)
                                            : "Each layer's cases, the fastest first",
              .axis = "Time over the best one's (lower is better)"};
  for (const Ranking& ranking : rankings) {
    const double best = time_or_infinity(run, ranking.positions[0]);
    for (std::size_t i = 0; i < ranking.positions.size(); ++i) {
      const std::optional<Result>& result = run.results[ranking.positions[i]];
      const Case& one = run.cases[ranking.positions[i]];
      const std::size_t series = add_once(chart.series, one.problem.dtype_label());
      Bar bar{.position = ranking.positions[i],
              .series = series,
              .text = result ? why_untrusted(*result) : "",
              .alarms = run.failed(ranking.positions[i])};
      if (run.trusted(ranking.positions[i])) {
        const Timing& timing = *result->timing;
        bar = {bar.position,
               series,
               timing.median_us / best,
               timing.low_us / best,
               timing.high_us / best,
               format_time(timing.median_us) + ", error " + error_text(*result)};
      }
      chart.groups.push_back(
          {(rankings.size() > 1 ? one.name + ": " : "") + label_of(run, ranking, i), {bar}});
    }
  }
  return chart;
}

Chart workspace_chart(const Run& run) {
  constexpr std::size_t most_named = 8;
  const std::vector<Ranking> rankings = find_rankings(run);
  Chart chart{.kind = Chart::Kind::lines,
              .id = "algorithms",
              .name = "Algorithms",
              .title = rankings.size() == 1 ? plain_words(rankings[0].title) : "Algorithms",
              .subtitle = rankings.size() == 1 ? worth_of_tuning(run, rankings[0]) : "",
              .axis = "Median time in ms",
              .x_axis = "Workspace in MiB"};
  for (const Ranking& ranking : rankings) {
    for (std::size_t i = 0;
         i < ranking.positions.size() && std::isfinite(time_or_infinity(run, ranking.positions[i]));
         ++i) {
      const std::size_t position = ranking.positions[i];
      const Result& result = *run.results[position];
      // Of many, the legend tells only the kinds: "tensor cores, Winograd".
      const std::size_t notes = result.algorithm.find('(');
      const std::string kind =
          notes == std::string::npos
              ? "others"
              : result.algorithm.substr(notes + 1, result.algorithm.find(')') - notes - 1);
      const bool is_named =
          run.cases.size() <= most_named || i == 0 || is_first_choice(run.cases[position]);
      const std::size_t series =
          add_once(chart.series, is_named ? label_of(run, ranking, i) : kind);
      chart.lines.resize(chart.series.size(), {.style = Line::Style::dots});
      chart.lines[series].points.push_back(
          {static_cast<double>(result.workspace_bytes) / mebibyte, result.timing->median_us / 1e3,
           result.timing->low_us / 1e3, result.timing->high_us / 1e3, result.algorithm, position});
    }
  }
  for (Line& line : chart.lines) {
    std::ranges::stable_sort(line.points, {}, &Point::x);
  }
  return chart;
}

}  // namespace

std::string why_untrusted(const Result& result) {
  return std::string(result.disturbed ? "disturbed" : name_of(result.verdict.status));
}

bool is_first_choice(const Case& one) {
  return !one.variant.algorithm.empty() && place_on(one, algorithm_axis) == 0;
}

std::vector<Ranking> find_rankings(const Run& run) {
  std::vector<Ranking> rankings;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    Case one = run.cases[position];
    const bool of_algorithms = place_on(one, algorithm_axis).has_value();
    if (!of_algorithms && !place_on(one, configuration_axis)) {
      continue;
    }
    one.variant.algorithm.clear();
    const std::string title =
        of_algorithms
            ? fmt::format("Algorithms for {}, {}", one.name, case_label(one))
            : fmt::format("Configurations for {}, {}", one.name,
                          trim(std::string(one.problem.op->name()) + ' ' + one.variant.label()));
    const auto [number, is_new] =
        numbers.try_emplace(title + one.problem.shape.key(), rankings.size());
    if (is_new) {
      rankings.push_back({title, of_algorithms});
    }
    rankings[number->second].positions.push_back(position);
  }
  for (Ranking& ranking : rankings) {
    std::ranges::stable_sort(ranking.positions, {},
                             [&](std::size_t position) { return time_or_infinity(run, position); });
    const VariantLabels labels = variant_labels(run.cases, ranking.positions);
    for (std::size_t i = 0; i < ranking.positions.size(); ++i) {
      ranking.labels.push_back(labels.full(i));
    }
  }
  return rankings;
}

std::string ranking_report(const Run& run) {
  std::string report;
  for (const Ranking& ranking : find_rankings(run)) {
    const std::string worth = worth_of_tuning(run, ranking);
    report += fmt::format("\n{}\n\n{}{}", printable(plain_words(ranking.title)),
                          to_text(ranking_table(run, ranking)), worth.empty() ? "" : worth + ".\n");
  }
  return report;
}

void offer_ranking_charts(const Run& run, std::vector<ChartOffer>& offers) {
  const std::vector<Ranking> rankings = find_rankings(run);
  if (!rankings.empty() && rankings.front().of_algorithms) {
    offers.push_back({"Time against workspace", workspace_chart, true});
  }
  if (!rankings.empty()) {
    offers.push_back({"Ranking", ranking_chart, true});
  }
}

}  // namespace opscope
