#include <fmt/format.h>

#include <ranges>

#include "engine/analysis/disturbed.h"
#include "engine/analysis/roofline.h"
#include "engine/base/names.h"
#include "engine/catalog/studies.h"
#include "engine/report/cells.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::vector<std::size_t> rated_positions(const Run& run) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (run.trusted(i) != nullptr && run.cases[i].problem.has_cost()) {
      positions.push_back(i);
    }
  }
  return positions;
}

/// Of the first network, or else of the cases that run like the first.
void add_costliest_layers(const RunAnalysis& analysis, std::vector<Sentence>& out) {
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
  whose += std::ranges::none_of(std::views::iota(std::size_t{0}, run.cases.size()), is_disturbed)
               ? ""
               : " (disturbed)";
  if (layers.size() < top + 2) {
    return;
  }
  std::ranges::stable_sort(layers, std::greater(), [](const auto& layer) { return layer.first; });
  layers.resize(top);
  constexpr double least_telling_share = 0.2;
  const double share = layers[0].first + layers[1].first + layers[2].first;
  if (layers.back().first > 0 && share >= least_telling_share) {
    out.push_back({fmt::format(
        "Three layers take {:.0f}% of the time{}: {}.", 100 * share, whose,
        join(names_of(layers, [](const auto& layer) { return layer.second; }), "; "))});
  }
}

/// "c=64, k=128", or its name if it is in no sweep.
std::string place_words(const Case& one, const std::vector<SweptAxis>& axes, bool names_layer) {
  std::vector<std::string> parts;
  for (const SweptAxis& axis : names_layer ? std::vector<SweptAxis>() : axes) {
    if (const std::optional<std::int64_t> value = place_on(one, axis.name)) {
      parts.push_back(fmt::format("{}={}", axis.name, *value));
    }
  }
  return parts.empty() ? one.name : join(parts);
}

void add_rates(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const Run& run = analysis.run;
  const std::vector<std::size_t> trusted = rated_positions(run);
  if (trusted.empty()) {
    return;
  }
  const RateUnit unit = rate_unit_for(run, trusted);
  const auto rate = [&](std::size_t i) {
    return unit.of(run.cases[i].problem, run.timed(i)->timing->median_us);
  };
  if (trusted.size() == 1) {
    const Result& result = *run.timed(trusted[0]);
    out.push_back({fmt::format("{} takes {}, which is {} {}.", run.cases[trusted[0]].name,
                               marked(format_time(result.timing->median_us), result),
                               format_number(rate(trusted[0])), unit.name)});
    return;
  }
  const auto [slowest, fastest] = std::ranges::minmax(trusted, {}, rate);
  const std::vector<SweptAxis>& axes = analysis.axes;
  const bool names_layer = std::ranges::any_of(
      run.cases, [&](const Case& one) { return one.origin.layer != run.cases[0].origin.layer; });
  const VariantLabels variants = variant_labels(run.cases, std::array{slowest, fastest});
  const auto where = [&](std::size_t position, std::size_t side) {
    const bool adds_variant =
        !variants.each[side].empty() && (names_layer || !place_on(run.cases[position], "threads"));
    return place_words(run.cases[position], axes, names_layer) +
           (adds_variant ? ", " + plain_words(variants.each[side]) : "");
  };
  const std::size_t disturbed = disturbed_cases(run).size();
  out.push_back(
      {fmt::format("The rate runs from {} to {} {}{}.", format_number(rate(slowest)),
                   format_number(rate(fastest)), unit.name,
                   disturbed > 0 ? ", without " + counted(disturbed, "disturbed case") : "")});
  out.push_back({fmt::format("It is lowest for {}, and highest for {}.", where(slowest, 0),
                             where(fastest, 1))});
}

std::vector<float> shares_of_limit(const Run& run) {
  std::vector<float> shares;
  for (const std::size_t i : rated_positions(run)) {
    if (const std::optional<RoofPosition> roof =
            roof_position(run.info, run.cases[i].problem, *run.results[i])) {
      shares.push_back(static_cast<float>(roof->share));
    }
  }
  return shares;
}

void add_rate_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  const Run& run = analysis.run;
  std::vector<std::size_t> rated = rated_positions(run);
  if (rated.empty()) {
    rated = disturbed_cases(run);
    std::erase_if(rated, [&](std::size_t i) { return !run.cases[i].problem.has_cost(); });
  }
  if (rated.empty() || out.size() > 1 || !analysis.sums.empty() ||
      analysis.compares_implementations()) {
    return;
  }
  const RateUnit unit = rate_unit_for(run, rated);
  const auto rate = [&](std::size_t i) {
    return unit.of(run.cases[i].problem, run.timed(i)->timing->median_us);
  };
  const std::size_t best = std::ranges::max(rated, {}, rate);
  const Result& result = *run.timed(best);
  if (run.cases.size() == 1) {
    out.push_back({format_time(result.timing->median_us), marked("a launch", result)});
  }
  out.push_back(
      {fmt::format("{} {}", format_number(rate(best)), unit.name),
       marked(run.cases.size() == 1 ? "its rate" : "at best: " + run.cases[best].name, result)});
  if (const std::vector<float> shares = shares_of_limit(run); !shares.empty()) {
    const std::string among = shares.size() < run.cases.size()
                                  ? ", the median of " + counted(shares.size(), "case")
                                  : ", typically";
    out.push_back({format_share({median(shares)}),
                   "of the device's limit" + (run.cases.size() > 1 ? among : "")});
  }
}

void add_share_of_limit(const Run& run, std::vector<Sentence>& out) {
  if (const std::vector<float> shares = shares_of_limit(run); !shares.empty()) {
    out.push_back({fmt::format(
        "{} reaches {} of the limit that this device's arithmetic and memory set.",
        shares.size() == 1 ? "It" : "The median case", format_share({median(shares)}))});
  }
}

/// What can be said of any run, for one that the other topics have little to say of.
void add_overview(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const auto tells_a_story = [](const Sentence& one) {
    return one.role == Sentence::Role::lead || one.role == Sentence::Role::story;
  };
  const bool has_no_story =
      std::ranges::none_of(out, tells_a_story) && !analysis.compares_implementations();
  const bool is_sweep = analysis.sums.empty() && !analysis.axes.empty();
  if (!is_sweep && (has_no_story || !analysis.sums.empty())) {
    add_costliest_layers(analysis, out);
  }
  if (is_sweep || has_no_story) {
    add_rates(analysis, out);
  }
  if (has_no_story) {
    add_share_of_limit(analysis.run, out);
  }
}

}  // namespace

Topic overview_topic() {
  return {.sentences = add_overview, .figures = add_rate_figures};
}

}  // namespace opscope
