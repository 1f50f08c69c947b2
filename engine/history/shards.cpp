#include "engine/history/shards.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

/// Equal for the same cases, settings, kernels and label, whatever the machine.
std::string selection_id(const Run& run, int count) {
  const RunSettings& settings = run.info.settings;
  std::string text = fmt::format("{} {} {} {} {} {}\n", count, settings.max_time_s, settings.fill,
                                 settings.seed, settings.cache, run.info.label);
  for (const Case& one : run.cases) {
    text += fmt::format("{} {} {}\n", one.key(), one.fill, one.name);
  }
  for (const PlugIn& file : settings.device.plug_ins.files) {
    text += fmt::format("{} {} {}\n", file.name, file.hash, settings.device.plug_ins.flags);
  }
  text += join(names_of(settings.device.plug_ins.tuning, &TunedParameter::text));
  return fmt::format("{:016x}", stable_hash(text));
}

/// For each case, the number of its shard.
std::vector<int> deal(const std::vector<Case>& cases, int count) {
  // In seconds on an ordinary CPU. Nothing here may depend on the machine.
  const auto cost = [](const Case& one) {
    return 1 + one.problem.flops() / 2e10 + static_cast<double>(one.problem.bytes()) / 1e9;
  };
  std::map<std::string, double> costs;
  for (const Case& one : cases) {
    costs[one.problem.full_shape().key()] += cost(one);
  }
  if (std::ssize(costs) < count) {
    throw InputError(fmt::format("the selection has {}, too few for {} shards",
                                 counted(costs.size(), "shape"), count));
  }
  std::vector<std::pair<std::string, double>> shapes(costs.begin(), costs.end());
  std::ranges::stable_sort(shapes, std::greater(), [](const auto& shape) { return shape.second; });
  std::vector<double> loads(count);
  std::map<std::string, int> dealt;
  for (const auto& [shape, seconds] : shapes) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += seconds;
    dealt[shape] = static_cast<int>(lightest - loads.begin()) + 1;
  }
  std::vector<int> numbers(cases.size());
  std::ranges::transform(cases, numbers.begin(),
                         [&](const Case& one) { return dealt.at(one.problem.full_shape().key()); });
  return numbers;
}

/// A run's cases and results by their place in the whole selection.
using Placed = std::map<std::int64_t, std::pair<Case, std::optional<Result>>>;

Placed by_place(const Run& run) {
  Placed placed;
  for (std::size_t position = 0; const std::int64_t place : sorted_places(run)) {
    placed[place] = {run.cases.at(position), run.results.at(position)};
    ++position;
  }
  return placed;
}

std::ptrdiff_t final_results(const Placed& placed, const Shard& shard) {
  return std::ranges::count_if(shard.places, [&](std::int64_t place) {
    const std::optional<Result>& result = placed.at(place).second;
    return result && !result->provisional;
  });
}

RunState merged_state(const Run& run, const Run& other) {
  if (std::ssize(run.info.shards) == run.info.shard_count && run.unfinished().empty()) {
    return RunState::finished;
  }
  const bool broke =
      run.info.state == RunState::interrupted || other.info.state == RunState::interrupted;
  return broke ? RunState::interrupted : RunState::stopped;
}

}  // namespace

ShardChoice parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) {
    throw InputError("a shard is written I/N, such as 2/8, not " + in_quotes(text));
  }
  const auto count = parse_integer(text.substr(slash + 1), "the number of shards", 1, max_shards);
  return {static_cast<int>(parse_integer(text.substr(0, slash), "the shard's number", 1, count)),
          static_cast<int>(count)};
}

void keep_shard(Run& run, const ShardChoice& choice) {
  RunInfo& info = run.info;
  info.selection_id = selection_id(run, choice.count);
  info.shard_count = choice.count;
  Shard& shard = info.shards.emplace_back(Shard{choice.number, info.uuid, info.machine});
  std::vector<Case> kept;
  for (std::int64_t place = 0; const int number : deal(run.cases, choice.count)) {
    if (number == choice.number) {
      shard.places.push_back(place);
      kept.push_back(std::move(run.cases[place]));
    }
    ++place;
  }
  run.set_cases(std::move(kept));
}

bool merge_shards(Run& run, const Run& other) {
  Placed ours = by_place(run);
  const Placed theirs = by_place(other);
  std::vector<Shard>& shards = run.info.shards;
  bool changed = false;
  for (const Shard& shard : other.info.shards) {
    const auto own = std::ranges::find(shards, shard.number, &Shard::number);
    if (own == shards.end()) {
      shards.push_back(shard);
    } else if (final_results(theirs, shard) <= final_results(ours, *own)) {
      continue;
    }
    for (const std::int64_t place : shard.places) {
      ours[place] = theirs.at(place);
    }
    changed = true;
  }
  if (!changed) {
    return false;
  }
  std::ranges::sort(shards, {}, &Shard::number);
  std::vector<Case> cases;
  for (auto& [place, entry] : ours) {
    cases.push_back(std::move(entry.first));
  }
  run.set_cases(std::move(cases));
  for (std::size_t position = 0; auto& [place, entry] : ours) {
    if (entry.second) {
      run.set_result(position, std::move(*entry.second));
    }
    ++position;
  }
  run.info.started_at = std::min(run.info.started_at, other.info.started_at);
  run.info.ended_at = std::max(run.info.ended_at, other.info.ended_at);
  run.info.state = merged_state(run, other);
  return true;
}

}  // namespace opscope
