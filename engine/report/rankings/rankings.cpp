#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/table.h"
#include "engine/report/cells.h"
#include "engine/report/plotting.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// Against f32 where that was measured, since it takes in the rounding of the inputs too.
std::string error_text(const Result& result) {
  const auto against_f32 = result.metrics.find("error_vs_f32");
  const std::string inexact = result.is_inexact() ? ", inexact" : "";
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

/// The case with the algorithm that the library would take, if there is one.
std::optional<std::size_t> first_choice(const Run& run, const Ranking& ranking) {
  const auto found = std::ranges::find_if(
      ranking.positions, [&](std::size_t i) { return is_first_choice(run.cases[i]); });
  return found == ranking.positions.end() ? std::nullopt : std::optional(*found);
}

/// How the fastest algorithm stands to the one that the library would take. It may be empty.
std::string worth_of_tuning(const Run& run, const Ranking& ranking) {
  const std::optional<std::size_t> first = first_choice(run, ranking);
  if (!run.trusted(first)) {
    return "";
  }
  return first == ranking.positions.front()
             ? "The library's first choice is the fastest"
             : fmt::format("Beside the library's first choice, the fastest is {}",
                           format_speedup(time_or_infinity(run, *first) /
                                          time_or_infinity(run, ranking.positions.front())));
}

Table ranking_table(const Run& run, const Ranking& ranking) {
  Table table{{{"rank", "Rank", true},
               {"choice", ranking.of_algorithms ? "Algorithm" : "Configuration"},
               {"time", "Time", true},
               {"against_the_best", "Against the best", true},
               {"workspace", "Workspace", true},
               {"relative_error", "Relative error"}}};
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
      const std::string why = result ? why_untrusted(*result) : "not measured";
      table.rows.push_back({{}, {label_of(run, ranking, i)}, {why}, {}, {}, {}});
    }
  }
  return table;
}

void add_rankings(const RunAnalysis& analysis, std::vector<Sentence>& out);

Chart ranking_chart(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  const std::vector<Ranking>& rankings = analysis.rankings;
  Chart chart{.id = "ranking",
              .name = "Ranking",
              .title = rankings.size() == 1 ? plain_words(rankings[0].title)
                                            : "Each layer's cases, the fastest first",
              .finding = first_sentence(add_rankings, analysis),
              .axis = "Time over the best one's (lower is better)"};
  for (const Ranking& ranking : rankings) {
    const double best = time_or_infinity(run, ranking.positions[0]);
    for (std::size_t i = 0; i < ranking.positions.size(); ++i) {
      const std::optional<Result>& result = run.results[ranking.positions[i]];
      const Case& one = run.cases[ranking.positions[i]];
      Bar bar{.position = ranking.positions[i],
              .series = add_once(chart.series, one.problem.dtype_label()),
              .text = result ? why_untrusted(*result) : "",
              .alarms = run.failed(ranking.positions[i])};
      if (run.trusted(ranking.positions[i])) {
        set_time(bar, *result->timing, best);
        bar.text = format_time(result->timing->median_us) + ", error " + error_text(*result);
      }
      chart.groups.push_back(
          {(rankings.size() > 1 ? one.name + ": " : "") + label_of(run, ranking, i), {bar}});
    }
  }
  return chart;
}

Chart workspace_chart(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  constexpr std::size_t most_named = 8;
  const std::vector<Ranking>& rankings = analysis.rankings;
  Chart chart{.kind = Chart::Kind::lines,
              .id = "algorithms",
              .name = "Algorithms",
              .title = rankings.size() == 1 ? plain_words(rankings[0].title) : "Algorithms",
              .subtitle = rankings.size() == 1 ? worth_of_tuning(run, rankings[0]) : "",
              .finding = first_sentence(add_rankings, analysis),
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
      const std::string name = is_named ? label_of(run, ranking, i) : kind;
      points_of(chart, name, Line::Style::dots)
          .push_back({static_cast<double>(result.workspace_bytes) / mebibyte,
                      result.timing->median_us / 1e3, result.timing->low_us / 1e3,
                      result.timing->high_us / 1e3, result.algorithm, position});
    }
  }
  sort_points(chart);
  return chart;
}

void offer_ranking_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (!analysis.rankings.empty() && analysis.rankings.front().of_algorithms) {
    offers.push_back({"Time against workspace", workspace_chart, ChartOffer::Claim::strong});
  }
  if (!analysis.rankings.empty()) {
    offers.push_back({"Ranking", ranking_chart, ChartOffer::Claim::strong});
  }
}

void add_ranking_tables(const RunAnalysis& analysis, std::vector<Section>& out) {
  for (const Ranking& ranking : analysis.rankings) {
    const std::string worth = worth_of_tuning(analysis.run, ranking);
    out.push_back({Section::Scope::choices, printable(plain_words(ranking.title)) + '\n',
                   ranking_table(analysis.run, ranking), worth.empty() ? "" : worth + ".\n"});
  }
}

void add_rankings(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const Run& run = analysis.run;
  const std::vector<Ranking>& rankings = analysis.rankings;
  for (const Ranking& ranking :
       std::span(rankings).first(std::min(rankings.size(), most_sentences))) {
    const Case& best = run.cases[ranking.positions[0]];
    if (const Result* const result = run.trusted(ranking.positions[0])) {
      out.push_back(
          {fmt::format("Of {} for {}, the fastest is {}, at {}.",
                       counted(ranking.positions.size(),
                               ranking.of_algorithms ? "algorithm" : "configuration"),
                       best.name,
                       ranking.of_algorithms ? result->algorithm : plain_words(ranking.labels[0]),
                       marked(format_time(result->timing->median_us), *result)),
           Sentence::Role::study});
    }
  }
}

void add_ranking_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  for (const Ranking& ranking : analysis.rankings) {
    if (const Result* const best = analysis.run.trusted(ranking.positions[0])) {
      out.push_back(
          {format_time(best->timing->median_us),
           marked(fmt::format("{} at best: {}", analysis.run.cases[ranking.positions[0]].name,
                              label_of(analysis.run, ranking, 0)),
                  *best)});
    }
  }
}

void advise_on_rankings(const RunAnalysis& analysis, std::vector<std::string>& out) {
  const Run& run = analysis.run;
  for (const Ranking& ranking : analysis.rankings) {
    const std::optional<std::size_t> usual = first_choice(run, ranking);
    const std::size_t best = ranking.positions.front();
    const std::optional<Ratio> ratio = usual ? ratio_of(run, {*usual, best}) : std::nullopt;
    if (ratio && is_clear_gain(*ratio) && is_deployable(stack_of(run.cases[best].impl))) {
      out.push_back(fmt::format(
          "For {}, {} is {} than the library's first choice: have your framework search for the "
          "algorithm.",
          run.cases[best].name, run.timed(best)->algorithm, format_speedup(ratio->value)));
    }
  }
}

void add_ranking_records(const RunAnalysis& analysis, Json& document) {
  const Run& run = analysis.run;
  document["rankings"] = array_of(analysis.rankings, [&](const Ranking& ranking) {
    std::vector<std::size_t> ranked = ranking.positions;
    std::erase_if(ranked, [&](std::size_t i) { return run.timed(i) != run.trusted(i); });
    return Json{{"title", ranking.title}, {"keys", names_of(run.cases_at(ranked), &Case::key)}};
  });
}

}  // namespace

Topic rankings_topic() {
  return {.sentences = add_rankings,
          .advice = advise_on_rankings,
          .sections = add_ranking_tables,
          .charts = offer_ranking_charts,
          .json = add_ranking_records,
          .figures = add_ranking_figures};
}

}  // namespace opscope
