#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "engine/analysis/compression.h"
#include "engine/analysis/roofline.h"
#include "engine/analysis/sweeps.h"
#include "engine/analysis/token_rates.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/studies.h"
#include "engine/model/labels.h"
#include "engine/model/statistics.h"
#include "engine/report/answers/answer.h"
#include "engine/report/answers/speedup_words.h"
#include "engine/report/ranking.h"
#include "engine/report/roofline_report.h"

namespace opscope {
namespace {

using Sentences = std::vector<std::string>;
using Positions = std::vector<std::size_t>;

/// Of one kind, so that the summary stays short.
constexpr std::size_t most_sentences = 2;

template <class Test>
Positions positions_where(const Run& run, const Test& test) {
  Positions positions(run.cases.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::erase_if(positions, std::not_fn(test));
  return positions;
}

Positions trusted_positions(const Run& run) {
  return positions_where(run, [&](std::size_t i) { return run.trusted(i) != nullptr; });
}

void add_failures(const Run& run, Sentences& out) {
  for (const auto& [status, words] :
       {std::pair{Status::wrong, "gave a wrong output"}, {Status::error, "ended in an error"}}) {
    const Positions failed = positions_where(run, [&, wanted = status](std::size_t i) {
      return run.results[i] && run.results[i]->verdict.status == wanted;
    });
    const auto name = [&](std::size_t i) {
      return fmt::format("{} ({})", run.cases[i].name, plain_words(run.cases[i].impl));
    };
    if (!failed.empty()) {
      out.push_back(fmt::format("{} of {} {}: {}.", failed.size(),
                                counted(run.cases.size(), "case"), words,
                                listed(names_of(failed, name), 2)));
    }
  }
}

std::string sum_with_marks(const std::string& text, const LayerSum& sum) {
  const std::string marks =
      join(split(marked(sum.complete ? "" : "incomplete", sum.inexact, sum.disturbed), ' '));
  return marks.empty() ? text : fmt::format("{} ({})", text, marks);
}

/// For each model's first and last batch and length, one sentence with all its weight formats.
void add_token_rates(const std::vector<TokenRate>& rates, bool of_decodes, Sentences& out) {
  Sentences heads;
  Sentences models;
  std::vector<Sentences> figures;
  const bool has_one_dtype = std::ranges::all_of(
      rates, [&](const TokenRate& rate) { return rate.dtype == rates[0].dtype; });
  for (const TokenRate& rate : rates) {
    const ModelPhase& phase = rate.phase;
    if ((phase.name == "decode") != of_decodes || !rate.tokens_per_s) {
      continue;
    }
    const std::string batch = phase.batch > 1 ? fmt::format(" at batch {}", phase.batch) : "";
    const std::string verb = phase.name == "encode" ? "takes" : "gives its first token after";
    const std::size_t number = add_once(
        heads,
        of_decodes
            ? fmt::format("With {} tokens of context{}, {} makes", phase.length, batch, phase.model)
            : fmt::format("On {} tokens{}, {} {}", phase.length, batch, phase.model, verb));
    figures.resize(heads.size());
    models.resize(heads.size(), phase.model);
    const std::string figure = of_decodes ? format_number(*rate.tokens_per_s) + " tokens/s"
                                          : format_time(rate.time.timing.median_us);
    const Sentences format = split(rate.format(), ',');
    figures[number].push_back(sum_with_marks(
        figure + " in " + (has_one_dtype ? format[0] : join(format, " with ")), rate.time));
  }
  for (std::size_t i = 0; i < heads.size(); ++i) {
    if (i == 0 || i + 1 == heads.size() || models[i - 1] != models[i + 1]) {
      out.push_back(fmt::format("{} {}.", heads[i], listed(figures[i], 4)));
    }
  }
}

/// " at batch 8", unless that is 1 or in its name.
std::string batch_words(const Run& run, const NetworkSum& sum) {
  const auto timed = std::ranges::find_if(
      sum.layers, [](const NetworkLayer& layer) { return layer.best[0].has_value(); });
  const std::int64_t batch =
      timed == sum.layers.end() ? 1 : run.cases[*timed->best[0]].batch().value_or(1);
  return batch > 1 && !sum.phase && sum.network.find("batch") == std::string::npos
             ? fmt::format(" at batch {}", batch)
             : "";
}

void add_networks(const RunAnalysis& analysis, Sentences& out) {
  const std::vector<TokenRate> rates = token_rates(analysis.run, analysis.sums);
  add_token_rates(rates, true, out);
  add_token_rates(rates, false, out);
  if (const auto big = std::ranges::find(rates, std::optional(false), &TokenRate::fits);
      big != rates.end()) {
    out.push_back(fmt::format("In {}, {} does not fit in the device's memory.", big->format(),
                              big->phase.model));
  }
  Sentences heads;
  std::vector<Sentences> figures;
  for (const NetworkSum& sum : analysis.sums) {
    const LayerSum& total = sum.totals[2] ? *sum.totals[2] : *sum.totals[0];
    if (total.timing.median_us > 0 && !(sum.phase && total.complete)) {
      const std::size_t number = add_once(
          heads, fmt::format("{} of {}{}", sum.totals[2] ? "A training step" : "A forward pass",
                             sum.network, batch_words(analysis.run, sum)));
      figures.resize(heads.size());
      figures[number].push_back(
          sum_with_marks(format_time(total.timing.median_us) + " in " + sum.dtype, total) +
          (sum.flops_share < 1
               ? fmt::format(" for {:.0f}% of its FLOPs", std::floor(100 * sum.flops_share))
               : ""));
    }
  }
  const bool has_layouts = std::ranges::count(analysis.speedups, "layout", &Speedup::id) > 0;
  const std::string method =
      std::string(", as a sum of its layers") + (has_layouts ? " in their fastest layouts" : "");
  for (std::size_t i = 0; i < std::min(heads.size(), 2 * most_sentences); ++i) {
    out.push_back(
        fmt::format("{} takes {}{}.", heads[i], listed(figures[i], 4), i == 0 ? method : ""));
  }
}

/// Of the first network, or else of the cases that run like the first.
void add_costliest_layers(const RunAnalysis& analysis, Sentences& out) {
  constexpr std::size_t top = 3;
  const Run& run = analysis.run;
  std::vector<std::pair<double, std::string>> layers;
  std::string whose = analysis.sums.size() > 1 ? " of " + analysis.sums[0].title() : "";
  if (analysis.sums.empty()) {
    std::map<std::string, double> by_name;  // A layer's passes count together.
    for (std::size_t i = 0; i < run.cases.size(); ++i) {
      if (analysis.shares[i] && whole_of(run.cases[i]) == whole_of(run.cases[0])) {
        by_name[with_count(run.cases[i].name, run.cases[i].count)] += *analysis.shares[i];
      } else if (analysis.shares[i]) {
        whose = " of " +
                join(split(run.cases[0].preset + ' ' + plain_words(case_label(run.cases[0])), ' '),
                     " ");
      }
    }
    for (const auto& [name, share] : by_name) {
      layers.emplace_back(share, name);
    }
  } else {
    for (const NetworkLayer& layer : analysis.sums[0].layers) {
      layers.emplace_back(layer.share, with_count(layer.name, layer.count));
    }
  }
  const auto is_disturbed = [&](std::size_t i) {
    return analysis.shares[i] && run.results[i]->disturbed;
  };
  whose += positions_where(run, is_disturbed).empty() ? "" : " (disturbed)";
  if (layers.size() < top + 2) {
    return;
  }
  std::ranges::stable_sort(layers, std::greater(), [](const auto& layer) { return layer.first; });
  layers.resize(top);
  constexpr double least_telling_share = 0.2;
  const double share = layers[0].first + layers[1].first + layers[2].first;
  if (layers.back().first > 0 && share >= least_telling_share) {
    out.push_back(
        fmt::format("Three layers take {:.0f}% of the time{}: {}.", 100 * share, whose,
                    join(names_of(layers, [](const auto& layer) { return layer.second; }), "; ")));
  }
}

void add_rankings(const Run& run, const std::vector<Ranking>& rankings, Sentences& out) {
  for (const Ranking& ranking :
       std::span(rankings).first(std::min(rankings.size(), most_sentences))) {
    const Case& best = run.cases[ranking.positions[0]];
    if (const Result* const result = run.trusted(ranking.positions[0])) {
      out.push_back(fmt::format(
          "Of {} for {}, the fastest is {}, at {}.",
          counted(ranking.positions.size(), ranking.of_algorithms ? "algorithm" : "configuration"),
          best.name, ranking.of_algorithms ? result->algorithm : plain_words(ranking.labels[0]),
          marked(format_time(result->timing->median_us), *result)));
    }
  }
}

void add_neighbours(const Run& run, const Speedup& speedup, Sentences& out) {
  std::map<std::size_t, std::vector<Ratio>> by_layer;
  for (const SpeedupRow& row : speedup.rows) {
    if (row.ratio) {
      by_layer[row.baseline].push_back(*row.ratio);
    }
  }
  for (const auto& [layer, ratios] : by_layer) {
    const auto faster = std::ranges::count_if(ratios, is_clear_gain);
    if (out.size() < 2 * most_sentences) {
      out.push_back(fmt::format(
          "{} takes {}. Of its {}, {} {} clearly faster.", run.cases[layer].name,
          format_time(run.timed(layer)->timing->median_us), counted(ratios.size(), "neighbour"),
          faster == 0 ? "none" : std::to_string(faster), faster > 1 ? "are" : "is"));
    }
  }
}

void add_compression(const Run& run, Sentences& out) {
  std::vector<Compression> ways = find_compressions(run);
  if (std::ranges::count(ways, false, &Compression::is_stochastic) > 0) {
    std::erase_if(ways, std::mem_fn(&Compression::is_stochastic));
  }
  const auto words = [](const Compression& one) {
    return fmt::format("{}× smaller at {}, with an error of {}%", format_number(one.ratio),
                       counted(one.bits, "bit"), format_number(100 * one.error));
  };
  if (!ways.empty()) {
    out.push_back(fmt::format("Rows get {}{}.", words(ways.front()),
                              ways.size() > 1 ? ", and " + words(ways.back()) : ""));
  }
}

/// "c=64, k=128", or its name if it is in no sweep.
std::string place_words(const Case& one, const std::vector<SweptAxis>& axes, bool names_layer) {
  Sentences parts;
  for (const SweptAxis& axis : names_layer ? std::vector<SweptAxis>() : axes) {
    if (const std::optional<std::int64_t> value = place_on(one, axis.name)) {
      parts.push_back(fmt::format("{}={}", axis.name, *value));
    }
  }
  return parts.empty() ? one.name : join(parts);
}

void add_rates(const Run& run, Sentences& out) {
  const Positions trusted = trusted_positions(run);
  if (trusted.empty()) {
    return;
  }
  const RateUnit unit = rate_unit_for(run, trusted);
  const auto rate = [&](std::size_t i) {
    return unit.of(run.cases[i].problem, run.timed(i)->timing->median_us);
  };
  if (trusted.size() == 1) {
    const Result& result = *run.timed(trusted[0]);
    out.push_back(fmt::format("{} takes {}, which is {} {}.", run.cases[trusted[0]].name,
                              marked(format_time(result.timing->median_us), result),
                              format_number(rate(trusted[0])), unit.name));
    return;
  }
  const auto [slowest, fastest] = std::ranges::minmax(trusted, {}, rate);
  const std::vector<SweptAxis> axes = swept_axes(run);
  const bool names_layer = std::ranges::any_of(
      run.cases, [&](const Case& one) { return one.origin.layer != run.cases[0].origin.layer; });
  const VariantLabels variants = variant_labels(run.cases, std::array{slowest, fastest});
  const auto where = [&](std::size_t position, std::size_t side) {
    const bool adds_variant =
        !variants.each[side].empty() && (names_layer || !place_on(run.cases[position], "threads"));
    return place_words(run.cases[position], axes, names_layer) +
           (adds_variant ? ", " + plain_words(variants.each[side]) : "");
  };
  out.push_back(fmt::format("The rate runs from {} to {} {}.", format_number(rate(slowest)),
                            format_number(rate(fastest)), unit.name));
  out.push_back(fmt::format("It is lowest for {}, and highest for {}.", where(slowest, 0),
                            where(fastest, 1)));
}

void add_share_of_limit(const Run& run, Sentences& out) {
  std::vector<float> shares;
  for (const std::size_t i : trusted_positions(run)) {
    if (const std::optional<RoofPosition> roof =
            roof_position(run.info, run.cases[i].problem, *run.results[i])) {
      shares.push_back(static_cast<float>(roof->share));
    }
  }
  if (!shares.empty()) {
    out.push_back(
        fmt::format("{} reaches {} of the limit that this device's arithmetic and memory set.",
                    shares.size() == 1 ? "It" : "The median case", format_share({median(shares)})));
  }
}

/// How far the figures can be trusted.
void add_checks(const Run& run, Sentences& out) {
  std::vector<float> noises;
  std::size_t valid = 0;
  std::size_t wrong = 0;
  std::size_t sampled = 0;
  for (const std::optional<Result>& result : run.results) {
    valid += result && is_valid(result->verdict.status) ? 1 : 0;
    wrong += result && result->verdict.status == Status::wrong ? 1 : 0;
    sampled +=
        result && result->timing && result->verdict.check.kind.starts_with("sampled") ? 1 : 0;
    if (result && !result->disturbed && result->timing && result->timing->samples > 1) {
      noises.push_back(static_cast<float>(noise(*result->timing)));
    }
  }
  if (valid == 0) {
    return;
  }
  const std::string all = valid == 1 ? "The output passed its check"
                                     : fmt::format("All {} outputs passed their check", valid);
  out.push_back(
      (wrong == 0 ? all
                  : fmt::format("{} of {} outputs passed their check", valid, valid + wrong)) +
      (sampled == 0 ? ""
                    : fmt::format(" ({}by a sample of elements)",
                                  sampled == valid ? "" : fmt::format("{} ", sampled))) +
      (noises.empty()
           ? "."
           : fmt::format(
                 ", and the typical noise is ±{}{}.", format_percent(median(noises)),
                 noises.size() == valid
                     ? ""
                     : fmt::format(" in the {} of them with enough calm samples", noises.size()))));
}

/// How many cases have no figure, or one with a mark.
void add_exceptions(const Run& run, Sentences& out) {
  std::map<std::string, std::size_t> counts;
  for (const std::optional<Result>& result : run.results) {
    if (!result) {
      ++counts[run.info.state == RunState::running ? "still to be measured" : "not measured"];
      continue;
    }
    if (result->disturbed) {
      ++counts["disturbed by another program"];
    }
    if (const Status status = result->verdict.status; status != Status::ok && !is_failure(status)) {
      ++counts[status == Status::inexact ? "inexact by the library's design"
                                         : std::string(name_of(status))];
    }
  }
  Sentences clauses;
  clauses.reserve(counts.size());
  for (const auto& [words, count] : counts) {
    clauses.push_back(fmt::format("{} {} {}",
                                  clauses.empty() ? counted(count, "case") : std::to_string(count),
                                  count == 1 ? "is" : "are", words));
  }
  if (!clauses.empty()) {
    out.push_back(listed(clauses, clauses.size()) + '.');
  }
}

void add_speedups(const Run& run, std::span<const Speedup> speedups, Sentences& out) {
  for (const Speedup& speedup : speedups.first(std::min(speedups.size(), most_sentences))) {
    const Sentences own = speedup_sentences(run, speedup);
    const bool is_first = &speedup == speedups.data();
    if (is_first && own.empty() && run.info.state != RunState::running) {
      out.push_back(fmt::format(
          "Nothing can be compared with {}, since no pair has two valid, undisturbed times.",
          baseline_words(speedup)));
    }
    out.insert(out.end(), own.begin(), is_first || own.empty() ? own.end() : own.begin() + 1);
  }
}

void add_speeds(const RunAnalysis& analysis, Sentences& out) {
  const Run& run = analysis.run;
  const std::span<const Speedup> speedups = analysis.speedups;
  if (const std::vector<Ranking> rankings = find_rankings(run); !rankings.empty()) {
    add_rankings(run, rankings, out);
    return;
  }
  if (!speedups.empty() && speedups[0].is_of_neighbours()) {
    const std::size_t before = out.size();
    add_neighbours(run, speedups[0], out);
    add_speedups(run, speedups.first(out.size() == before ? 1 : 0), out);
    return;
  }
  const std::size_t before = out.size();
  const bool has_kernel = !speedups.empty() && speedups[0].is_of_implementations();
  add_speedups(run, speedups.first(has_kernel ? 1 : 0), out);
  add_compression(run, out);
  add_networks(analysis, out);
  // The networks' totals in each dtype say more than a mean over their layers does.
  std::vector<Speedup> others(has_kernel ? speedups.end() : speedups.begin(), speedups.end());
  std::erase_if(others, [&](const Speedup& speedup) {
    return (speedup.id == "dtype" || speedup.id == "quantized") &&
           std::ranges::all_of(speedup.rows, [&](const SpeedupRow& row) {
             return static_cast<bool>(run.cases[row.baseline].origin.network);
           });
  });
  add_speedups(run, others, out);
  const bool has_no_story = out.size() == before && !has_kernel;
  const bool is_sweep = analysis.sums.empty() && !swept_axes(run).empty();
  if (!is_sweep && (has_no_story || !analysis.sums.empty())) {
    add_costliest_layers(analysis, out);
  }
  if (is_sweep || has_no_story) {
    add_rates(run, out);
  }
  if (has_no_story) {
    add_share_of_limit(run, out);
  }
}

}  // namespace

Answer answer_for(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  Answer answer;
  add_failures(run, answer.findings);
  add_speeds(analysis, answer.findings);
  add_checks(run, answer.findings);
  add_exceptions(run, answer.findings);
  // Advice from half of the rounds might have to be taken back.
  if (run.info.state != RunState::running) {
    answer.advice = advice_for(analysis);
    if (analysis.speedups.empty() || !analysis.speedups[0].is_of_neighbours()) {
      answer.to_try = costliest_case(run, analysis.sums);
    }
  }
  return answer;
}

}  // namespace opscope
