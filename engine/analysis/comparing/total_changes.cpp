#include "engine/analysis/comparing/total_changes.h"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "engine/analysis/shares.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// By name and dtype. Where one run has a network in one dtype alone, and the other not in that, by
/// name.
std::vector<Sides<const NetworkSum*>> matching_networks(const std::vector<NetworkSum>& a,
                                                        const std::vector<NetworkSum>& b) {
  std::map<std::string, Sides<std::vector<const NetworkSum*>>> by_name;
  for (std::size_t side = 0; const auto* sums : {&a, &b}) {
    for (const NetworkSum& sum : *sums) {
      by_name[sum.network][side].push_back(&sum);
    }
    ++side;
  }
  std::vector<Sides<const NetworkSum*>> pairs;
  for (const NetworkSum& sum : a) {
    const auto& [own, others] = by_name.at(sum.network);
    const bool share_a_dtype = std::ranges::find_first_of(own, others, {}, &NetworkSum::dtype,
                                                          &NetworkSum::dtype) != own.end();
    for (const NetworkSum* other : others) {
      if (other->dtype == sum.dtype ||
          (!share_a_dtype && std::min(own.size(), others.size()) == 1)) {
        pairs.push_back({&sum, other});
      }
    }
  }
  return pairs;
}

/// By name, for each that either run shows. One that only B has meets A's headline, if it can be
/// deployed or if the runs have no stack in common.
std::vector<Sides<const StackSum*>> matching_stacks(const NetworkSum& a, const NetworkSum& b) {
  const auto find_in = [](const NetworkSum& network, const StackSum& sum) -> const StackSum* {
    for (const std::vector<StackSum>* stacks : {&network.stacks, &network.hidden}) {
      if (const auto found = std::ranges::find(*stacks, sum.stack, &StackSum::stack);
          found != stacks->end()) {
        return &*found;
      }
    }
    return nullptr;
  };
  std::vector<Sides<const StackSum*>> pairs;
  if (!find_in(b, a.headline()) && !find_in(a, b.headline())) {
    pairs.push_back({&a.headline(), &b.headline()});
  }
  for (const StackSum& sum : a.stacks) {
    if (const StackSum* const other = find_in(b, sum)) {
      pairs.push_back({&sum, other});
    }
  }
  for (const StackSum& sum : b.stacks) {
    if (const StackSum* const other = find_in(a, sum);
        other != nullptr || is_deployable(sum.stack)) {
      add_once(pairs, {other != nullptr ? other : &a.headline(), &sum});
    }
  }
  add_once(pairs, {&a, &b});
  return pairs;
}

TotalChange total_of(const StackSum& a, const StackSum& b) {
  const std::size_t which = std::min(a.whole(), b.whole());
  const LayerSum& before = *a.totals[which];
  const LayerSum& after = *b.totals[which];
  TotalChange total{.network = a.network,
                    .dtypes = {a.dtype, b.dtype},
                    .stacks = {a.stack, b.stack},
                    .is_step = which > 0,
                    .times_us = {before.timing.median_us, after.timing.median_us},
                    .counts_quantizing = a.counts_quantizing || b.counts_quantizing,
                    .complete = before.complete && after.complete,
                    .inexact = before.inexact || after.inexact,
                    .borrowed_share = std::max(before.borrowed_share(), after.borrowed_share())};
  const auto knows_it = [](const StackSum& sum) {
    return sum.quantizing || sum.element_type != Dtype::s8;
  };
  if ((a.quantizing || b.quantizing) && knows_it(a) && knows_it(b)) {
    const std::size_t other = total.counts_quantizing ? 0 : 1;
    total.other_times_us = {a.times_around_quantizing(which)[other],
                            b.times_around_quantizing(which)[other]};
  }
  if (before.complete != after.complete) {
    total.obstacle =
        fmt::format("the {} lacks a costly layer", before.complete ? "second" : "first");
  }
  return total;
}

/// The position of each timed pass, by its layer, its count and its number.
std::map<std::string, std::size_t> timed_passes(const Run& run, const StackSum& sum,
                                                std::size_t passes, bool with_quantizing) {
  std::map<std::string, std::size_t> positions;
  for (const NetworkLayer& layer : sum.layers) {
    for (std::size_t pass = 0; pass < passes; ++pass) {
      if (const std::optional<std::size_t>& best = layer.best[pass];
          best && (with_quantizing || layer.op != "quantize_int8")) {
        positions[fmt::format("{} {} {}", layer.key, run.cases[*best].count, pass)] = *best;
      }
    }
  }
  return positions;
}

/// For a total of which only one side counts quantizing: the spread of its rounds is added to the
/// error.
void add_lone_quantizing(const Sides<const StackSum*>& sums, double threshold, TotalChange& total) {
  const std::size_t side = sums[0]->counts_quantizing ? 0 : 1;
  const Timing& timing = sums[side]->quantizing.value().timing;
  const double sign = side == 0 ? -1 : 1;
  const double growth = -sign * std::log1p(-timing.median_us / total.times_us[side]);
  Judgement& judged = total.judgement.value();
  if (judged.has_interval()) {
    judged.error[0] +=
        std::abs(judged.correction) + (timing.high_us - timing.low_us) / total.times_us[side];
    judged = judge_ratio(std::log(judged.ratio) + growth, judged.error, threshold);
  } else {
    for (double* figure : {&judged.ratio, &judged.low, &judged.high}) {
      *figure *= std::exp(growth);
    }
  }
  total.layers.push_back({"quantizing", std::nullopt, sign * timing.median_us,
                          side == 0 ? Change::faster : Change::slower});
}

void judge_layers(const Sides<const Run*>& runs, const Sides<const StackSum*>& sums,
                  const JudgeLayer& judge, double threshold, TotalChange& total) {
  const bool quantize_alike = sums[0]->counts_quantizing == sums[1]->counts_quantizing;
  const auto before = timed_passes(*runs[0], *sums[0], total.is_step ? 3 : 1, quantize_alike);
  const auto after = timed_passes(*runs[1], *sums[1], total.is_step ? 3 : 1, quantize_alike);
  if (!quantize_alike && total.dtypes[0] == total.dtypes[1]) {
    total.obstacle = "only one of them counts quantizing (see --quantize)";
    total.other_times_us.reset();
  }
  if (total.obstacle.empty() &&
      (before.empty() || !std::ranges::equal(std::views::keys(before), std::views::keys(after)))) {
    total.obstacle = "they are sums of different layers";
  }
  if (!total.obstacle.empty()) {
    return;
  }
  std::vector<Term> terms;
  for (const auto& [key, a] : before) {
    const std::size_t b = after.at(key);
    const Case& one = runs[1]->cases[b];
    const std::string& before_on = runs[0]->cases[a].impl;
    const std::string& stack = total.stacks[0];
    const bool has_another_lender = stack == total.stacks[1] && stack != best_of_all &&
                                    before_on != one.impl && stack_of(before_on) != stack &&
                                    stack_of(one.impl) != stack;
    const Term& term = terms.emplace_back(
        Term{has_another_lender ? without_verdict(*runs[0]->timed(a), *runs[1]->timed(b),
                                                  "it borrows from another implementation")
                                : judge(a, b),
             counted_time_us(*runs[0], a)});
    total.layers.push_back({with_count(one.name, one.count) +
                                (one.problem.op->pass > 0 ? ", " + one.problem.op->name : ""),
                            b, counted_time_us(*runs[1], b) - term.a_us, term.judged.change});
  }
  total.judgement = judge_sum(terms, threshold);
  if (!quantize_alike) {
    add_lone_quantizing(sums, threshold, total);
  }
  std::ranges::stable_sort(total.layers, std::greater(),
                           [](const LayerChange& layer) { return std::abs(layer.change_us); });
}

}  // namespace

std::string TotalChange::title() const {
  const std::string on =
      stack_title(stacks[0]) + (stacks[0] == stacks[1] ? "" : " → " + stack_title(stacks[1]));
  return fmt::format("{} on {}", StackSum{network, dtype()}.title(), on);
}

std::vector<TotalChange> compare_totals(const Run& a, const Run& b, const JudgeLayer& judge,
                                        double threshold) {
  const std::vector<NetworkSum> before = sum_networks(a);
  const std::vector<NetworkSum> after = sum_networks(b);
  std::vector<TotalChange> totals;
  for (const auto& [of_a, of_b] : matching_networks(before, after)) {
    const std::ptrdiff_t first = std::ssize(totals);
    for (const auto& [own_a, own_b] : matching_stacks(*of_a, *of_b)) {
      TotalChange total = total_of(*own_a, *own_b);
      judge_layers({&a, &b}, {own_a, own_b}, judge, threshold, total);
      total.is_gated = std::ssize(totals) == first || is_deployable(own_b->stack);
      const bool is_known = own_b->stack == best_of_all &&
                            std::ranges::count(totals | std::views::drop(first), total.times_us,
                                               &TotalChange::times_us) > 0;
      if (!is_known && std::ranges::max(total.times_us) > 0) {
        totals.push_back(std::move(total));
      }
    }
  }
  return totals;
}

}  // namespace opscope
