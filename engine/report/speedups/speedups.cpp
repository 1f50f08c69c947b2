#include <fmt/format.h>

#include <cmath>

#include "engine/catalog/neighbours.h"
#include "engine/report/cells.h"
#include "engine/report/results/case_charts.h"
#include "engine/report/speedups/speedup_words.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

using namespace cells;

void add_speedups(const Run& run, std::span<const Speedup> speedups, Sentence::Role role,
                  std::vector<Sentence>& out) {
  for (const Speedup& speedup : speedups.first(std::min(speedups.size(), most_sentences))) {
    const std::vector<std::string> own = speedup_sentences(run, speedup);
    const bool is_first = &speedup == speedups.data();
    const auto has_times = [](const SpeedupRow& row) { return row.ratio || row.rough; };
    if (is_first && std::ranges::none_of(speedup.rows, has_times) &&
        run.info.state != RunState::running) {
      out.push_back(
          {fmt::format("Nothing can be compared with {}, since no pair has two valid times.",
                       baseline_words(speedup)),
           role});
    }
    for (std::size_t i = 0; i < own.size() && (is_first || i == 0); ++i) {
      out.push_back({own[i], role});
    }
  }
}

void add_neighbours(const Run& run, const Speedup& speedup, std::vector<Sentence>& out) {
  std::map<std::size_t, std::vector<Ratio>> by_layer;
  for (const SpeedupRow& row : speedup.rows) {
    if (row.ratio) {
      by_layer[row.baseline].push_back(*row.ratio);
    }
  }
  for (const auto& [layer, ratios] : by_layer) {
    const auto faster = std::ranges::count_if(ratios, is_clear_gain);
    if (std::ranges::count(out, Sentence::Role::trust, &Sentence::role) + 2 * most_sentences >
        out.size()) {
      out.push_back(
          {fmt::format("{} takes {}. Of its {}, {} {} clearly faster.", run.cases[layer].name,
                       format_time(run.timed(layer)->timing->median_us),
                       counted(ratios.size(), "neighbour"),
                       faster == 0 ? "none" : std::to_string(faster), faster > 1 ? "are" : "is"),
           Sentence::Role::study});
    }
  }
}

void add_kernels(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const std::span<const Speedup> first(analysis.speedups.data(), analysis.speedups.empty() ? 0 : 1);
  if (analysis.compares_implementations()) {
    add_speedups(analysis.run, first, Sentence::Role::lead, out);
  } else if (analysis.tries_neighbours() && analysis.rankings.empty()) {
    const std::size_t before = out.size();
    add_neighbours(analysis.run, first[0], out);
    add_speedups(analysis.run, first.first(out.size() == before ? 1 : 0), Sentence::Role::study,
                 out);
  }
}

/// The networks' totals in each dtype say more than a mean over their layers does.
std::vector<Speedup> other_speedups(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  std::vector<Speedup> others =
      analysis.compares_implementations() ? std::vector<Speedup>() : analysis.speedups;
  std::erase_if(others, [&](const Speedup& speedup) {
    return (speedup.id == "dtype" || speedup.id == "quantized") &&
           std::ranges::all_of(speedup.rows, [&](const SpeedupRow& row) {
             return static_cast<bool>(run.cases[row.baseline].origin.network);
           });
  });
  return others;
}

void add_other_speedups(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  add_speedups(analysis.run, other_speedups(analysis), Sentence::Role::story, out);
}

void add_first_figures(const Run& run, const Speedup& speedup, std::size_t most,
                       std::vector<KeyFigure>& out) {
  const std::vector<KeyFigure> figures = speedup_figures(run, speedup);
  std::ranges::copy(std::span(figures).first(std::min(figures.size(), most)),
                    std::back_inserter(out));
}

void add_kernel_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  if (analysis.compares_implementations() || analysis.tries_neighbours()) {
    add_first_figures(analysis.run, analysis.speedups[0], most_sentences, out);
  }
}

void add_other_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  const std::vector<Speedup> others =
      analysis.is_study() ? std::vector<Speedup>() : other_speedups(analysis);
  for (const Speedup& speedup : others) {
    add_first_figures(analysis.run, speedup, others.size() == 1 ? most_figures : 1, out);
  }
}

std::string rough_words(const SpeedupRow& row) {
  return row.rough ? '~' + format_speedup(*row.rough) : "";
}

Table speedup_table(const Run& run, const Speedup& speedup) {
  Table table{{{"layer", "Layer"},
               {"variant", "Variant"},
               {"baseline", plain_words(speedup.baseline_name), true},
               {"time", "Time", true},
               {"speed_up", "Speed-up", true},
               {"interval", "Interval", true},
               {"notes", "Notes"}}};
  for (const SpeedupRow& row : speedup.rows) {
    const std::optional<Ratio>& ratio = row.ratio;
    Cell time = time_of(run.timed(row.contender));
    time.text += row.extra && ratio ? " + " + time_of(run.timed(row.extra)).text : "";
    table.rows.push_back(
        {words(run.cases[speedup.is_of_neighbours() ? row.baseline : row.contender].name),
         words(variant_words(run, speedup, speedup.variants[row.variant])),
         time_of(run.timed(row.baseline)), time,
         words(ratio ? format_speedup(ratio->value) : rough_words(row)),
         words(ratio ? format_speedups(ratio->low, ratio->high) : ""),
         words(ratio ? marked("", ratio->inexact) : missing_reason(run, speedup, row))});
  }
  return table;
}

void add_speedup_tables(const RunAnalysis& analysis, std::vector<Section>& out) {
  // A ranking says all that they would.
  for (const Speedup& speedup :
       std::span(analysis.speedups)
           .first(analysis.rankings.empty() ? analysis.speedups.size() : 0)) {
    Section& section = out.emplace_back(
        Section{Section::Scope::choices, printable(speedup_title(speedup)) + '\n'});
    for (const SpeedupVariant& variant : speedup.variants) {
      if (!speedup.is_of_neighbours()) {
        section.above +=
            fmt::format("  {}: {}\n", printable(variant_words(analysis.run, speedup, variant)),
                        speedup.describe(variant));
      }
    }
    // Beside a more telling comparison, that of layouts gets only its geomeans.
    if (&speedup == analysis.speedups.data() || speedup.id != "layout") {
      section.table = speedup_table(analysis.run, speedup);
    }
  }
}

Chart speedup_chart(const Run& run, const Speedup& speedup) {
  std::vector<Bar> bars;
  for (const SpeedupRow& row : speedup.rows) {
    if (const std::optional<Ratio>& ratio = row.ratio) {
      bars.push_back({row.contender, 0, ratio->value, ratio->low, ratio->high,
                      marked(format_speedup(ratio->value), ratio->inexact), false, false,
                      ratio->inexact});
    } else if (row.rough) {
      bars.push_back({row.contender, 0, row.rough, *row.rough, *row.rough,
                      marked(rough_words(row), false, true), false, true});
    } else {
      bars.push_back({.position = row.contender,
                      .text = missing_reason(run, speedup, row),
                      .alarms = run.failed(row.contender) || run.failed(row.baseline)});
    }
  }
  const std::vector<std::string> sentences = speedup_sentences(run, speedup);
  Chart chart = with_bars(
      {.kind = Chart::Kind::speedups,
       .id = speedup.id,
       .name = speedup_title(speedup),
       .title = speedup_title(speedup),
       .names_its_subject = speedup.is_of_neighbours(),
       .finding = sentences.empty() ? "" : sentences[0],
       .remark =
           join(sentences.empty() ? sentences : std::vector(sentences.begin() + 1, sentences.end()),
                " "),
       .superlative = "does best",
       .axis = "Against " + baseline_words(speedup),
       .combine = speedup.is_of_neighbours() ? Combine::none : Combine::geomean,
       .write = format_speedup},
      run, std::move(bars));
  if (speedup.is_of_neighbours() && speedup.rows.front().baseline == speedup.rows.back().baseline) {
    const Case& layer = run.cases[speedup.rows.front().baseline];
    chart.title = "Neighbours of " + layer.name;
    for (BarGroup& group : chart.groups) {
      group.label = difference_from(layer, run.cases[*group.bars.front().position]);
    }
  }
  return chart;
}

Chart fills_chart(const RunAnalysis& analysis) {
  Chart chart = time_chart(analysis);
  chart.id = "fills";
  chart.title = chart.name = "Time by input data";
  return chart;
}

ChartOffer offer_speedup(const RunAnalysis& analysis, std::size_t number, ChartOffer::Claim claim) {
  return {speedup_title(analysis.speedups[number]),
          [number](const RunAnalysis& now) {
            Chart chart = speedup_chart(now.run, now.speedups.at(number));
            const auto quantized = std::ranges::find(now.speedups, "quantized", &Speedup::id);
            if (chart.id == "dtype" && quantized != now.speedups.end()) {
              chart.remark =
                  trim(join(speedup_sentences(now.run, *quantized), " ") + ' ' + chart.remark);
            }
            return chart;
          },
          claim};
}

void offer_first_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (analysis.compares_implementations()) {
    offers.push_back(offer_speedup(analysis, 0, ChartOffer::Claim::strong));
  }
  const std::vector<Case>& cases = analysis.run.cases;
  if (std::ranges::any_of(
          cases, [&](const Case& one) { return one.variant.fill != cases[0].variant.fill; })) {
    offers.push_back({"Time by input data", fills_chart, ChartOffer::Claim::strong});
  }
}

void offer_speedup_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  const bool has_baselines = analysis.compares_implementations();
  for (std::size_t i = has_baselines ? 1 : 0; i < analysis.speedups.size(); ++i) {
    offers.push_back(offer_speedup(analysis, i, ChartOffer::Claim::weak));
  }
  for (const std::string& other :
       has_baselines ? possible_baselines(analysis.run) : std::vector<std::string>()) {
    if (other != analysis.speedups.front().baseline_name) {
      offers.push_back({"Speed-up over " + plain_words(other), [other](const RunAnalysis& now) {
                          return speedup_chart(now.run, speedup_over(now.run, other));
                        }});
    }
  }
}

Json speedup_record(const Run& run, const Speedup& speedup) {
  const auto row_record = [&](const SpeedupRow& row) {
    const Ratio ratio = row.ratio.value_or(Ratio{NAN, NAN, NAN});  // JSON writes NaN as null.
    return Json{{"name", run.cases[row.contender].name},
                {"key", run.cases[row.contender].key()},
                {"baseline_key", run.cases[row.baseline].key()},
                {"variant", speedup.variants[row.variant].name},
                {"speedup", ratio.value},
                {"time_ratio", 1 / ratio.value},
                {"ci_low", ratio.low},
                {"ci_high", ratio.high},
                {"inexact", ratio.inexact}};
  };
  const auto variant_record = [](const SpeedupVariant& variant) {
    return Json{{"name", variant.name},       {"geomean", Json(variant.geomean)},
                {"pairs", variant.pairs},     {"matched", variant.matched},
                {"inexact", variant.inexact}, {"judged", variant.judged},
                {"faster", variant.faster}};
  };
  return {{"id", speedup.id},
          {"title", speedup.title},
          {"baseline", speedup.baseline_name},
          {"variants", array_of(speedup.variants, variant_record)},
          {"rows", array_of(speedup.rows, row_record)}};
}

void add_speedup_records(const RunAnalysis& analysis, Json& document) {
  document["speedups"] =
      array_of(analysis.speedups, std::bind_front(speedup_record, std::cref(analysis.run)));
}

void add_kernel_records(const RunAnalysis& analysis, Json& document) {
  const auto record = [](const PlugIn& file) {
    return Json{{"name", file.name},
                {"path", file.path},
                {"hash", file.hash},
                {"source", file.source},
                {"companions", file.companions}};
  };
  const PlugIns& plug_ins = analysis.run.info.settings.device.plug_ins;
  document["kernels"] = array_of(plug_ins.files, record);
  if (!plug_ins.definitions.empty()) {
    document["definitions"] = array_of(plug_ins.definitions, record);
  }
}

}  // namespace

/// A user's kernels and the input data, which come before all else that a run compares.
Topic kernels_topic() {
  return {.sentences = add_kernels,
          .charts = offer_first_charts,
          .json = add_kernel_records,
          .figures = add_kernel_figures};
}

Topic speedups_topic() {
  return {.sentences = add_other_speedups,
          .advice = advise_on_speedups,
          .sections = add_speedup_tables,
          .charts = offer_speedup_charts,
          .json = add_speedup_records,
          .figures = add_other_figures};
}

}  // namespace opscope
