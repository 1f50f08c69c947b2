#include "engine/app/trends.h"

#include <fmt/format.h>

#include <ranges>

#include "engine/base/names.h"
#include "engine/statistics/steps.h"
#include "engine/wording/differences.h"

namespace opscope {
namespace {

std::vector<TrendPoint> with_steps(std::vector<TrendPoint> points) {
  std::map<std::string, std::vector<TrendPoint*>> by_device;
  for (TrendPoint& point : points) {
    if (point.timing && !point.disturbed) {
      by_device[point.device_name].push_back(&point);
    }
  }
  for (const auto& [device, own] : by_device) {
    for (const Step& step : find_steps(mapped<double>(
             own, [](const TrendPoint* point) { return point->timing->median_us; }))) {
      own[step.first]->step = step.ratio;
    }
  }
  return points;
}

/// For each dtype, or for the one given: the stacks, and then the best of all.
std::vector<StackSum> sums_of(const Run& run, const std::string& network,
                              const std::string& dtype) {
  std::vector<StackSum> sums;
  for (const NetworkSum& sum : sum_networks(run)) {
    if (sum.network == network && (dtype.empty() || sum.dtype == dtype)) {
      sums.insert(sums.end(), sum.stacks.begin(), sum.stacks.end());
      sums.push_back(static_cast<const StackSum&>(sum));
    }
  }
  return sums;
}

}  // namespace

std::vector<TrendPoint> trend_of_case(History& history, const std::string& key) {
  return with_steps(history.trend(key));
}

std::vector<TrendPoint> trend_of_total(History& history, const StackSum& like) {
  std::vector<TrendPoint> points;
  std::optional<Run> last;
  std::vector<std::string> last_others;
  for (const std::int64_t id : history.runs_of_network(like.network)) {
    Run run = history.load(id, History::Samples::medians);
    const std::vector<StackSum> sums = sums_of(run, like.network, like.dtype);
    const auto sum = std::ranges::find(sums, like.stack, &StackSum::stack);
    if (sum == sums.end() || !sum->totals[like.whole()]) {
      continue;
    }
    const LayerSum& total = *sum->totals[like.whole()];
    const RunInfo& info = run.info;
    TrendPoint& point =
        points.emplace_back(TrendPoint{.run = id,
                                       .started_at = info.started_at,
                                       .label = info.label,
                                       .device_name = info.device_name,
                                       .status = total.inexact ? Status::inexact : Status::ok,
                                       .disturbed = total.disturbed,
                                       .commit = info.commit});
    if (total.complete != like.totals[like.whole()]->complete ||
        timed_layers(*sum) != timed_layers(like)) {
      point.remark = total.complete ? "other layers" : "incomplete";
      continue;
    }
    point.timing = total.timing;
    std::vector<std::string> others;
    for (const NetworkLayer& layer : sum->layers) {
      if (layer.best[0] && stack_of(run.cases[*layer.best[0]].impl) != like.stack &&
          like.stack != best_of_all) {
        add_once(others, run.cases[*layer.best[0]].impl);
      }
    }
    if (last) {
      point.changes = names_of(differences_between(*last, run), &Difference::describe);
    }
    if (others != last_others) {
      point.changes.push_back(others.empty() ? "all layers on its own stack"
                                             : "some layers on " + join(others));
    }
    last_others = others;
    last = std::move(run);
  }
  return with_steps(std::move(points));
}

StackSum newest_total(History& history, const std::string& network, const std::string& dtype,
                      const std::string& stack) {
  const std::vector<std::int64_t> ids = history.runs_of_network(network);
  if (ids.empty()) {
    const std::vector<std::string> names = history.network_names();
    throw InputError(fmt::format(
        "no run has a network {}, and it is no whole key of a case, as `opscope cases` prints "
        "them{}",
        in_quotes(network), names.empty() ? "" : "; the stored networks are " + join(names)));
  }
  std::vector<std::string> others;
  std::optional<StackSum> incomplete;
  for (const std::int64_t id : ids | std::views::reverse) {
    for (const StackSum& sum : sums_of(history.load(id, History::Samples::medians), network, "")) {
      add_once(others, sum.dtype + " on " + sum.stack);
      if ((!dtype.empty() && sum.dtype != dtype) || (!stack.empty() && sum.stack != stack)) {
        continue;
      }
      if (sum.totals[sum.whole()]->complete) {
        return sum;
      }
      incomplete = incomplete.value_or(sum);
    }
  }
  if (!incomplete) {
    throw InputError(
        fmt::format("no run has such a total of {}; there are {}", network, join(others)));
  }
  return *incomplete;
}

}  // namespace opscope
