#include "engine/analysis/network.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/quantize/quantize.h"

namespace opscope {
namespace {

/// The cases of one layer in one dtype, for the forward pass and each gradient.
using PassCases = std::array<std::vector<std::size_t>, 3>;

/// What the cases of one sum have in common.
struct Precision {
  Dtype dtype = Dtype::f32;
  std::string types;  ///< Its label, with any other output's.
  std::string fill;
  bool is_mixed = false;  ///< Each layer has its own.

  std::string label() const { return fill.empty() ? types : types + ' ' + fill; }
  auto operator<=>(const Precision&) const = default;
};

struct LayerEntry {
  const Case* first;
  std::map<Precision, PassCases> by_precision;
};

struct NetworkEntry {
  const Network* network;
  std::vector<Precision> precisions;
  std::vector<Precision> leading_precisions;
  std::vector<LayerEntry> layers;
  std::vector<std::size_t> positions;
  std::map<std::string, std::size_t> layer_numbers;

  /// Each gets a sum. A network whose layers have different dtypes, one each, has one for them all.
  std::vector<Precision> summed() const {
    const std::vector<Precision>& all =
        leading_precisions.empty() ? precisions : leading_precisions;
    const auto has_one = [](const LayerEntry& layer) { return layer.by_precision.size() == 1; };
    if (all.size() > 1 && std::ranges::all_of(layers, has_one)) {
      return {{.dtype = all.front().dtype,
               .types = join(names_of(all, &Precision::label), "+"),
               .is_mixed = true}};
    }
    return all;
  }
};

/// Whether its dtype is one that the network is said to run in. The other layers follow.
bool leads(const Case& one) {
  if (one.origin.network->phase) {
    return one.problem.types.input != Dtype::f8;
  }
  return !one.problem.op->is_light && !one.problem.op->stays_in_floats;
}

/// Whether it is a layer for whose gradients there is no op.
bool lacks_gradients(const Operator& op) {
  return op.pass == 0 && !op.has_gradients() && !op.is_fused;
}

/// What the cases of one layer share.
std::string layer_key(const Case& one) {
  const std::string kind =
      lacks_gradients(*one.problem.op) ? one.problem.op->name : one.problem.op->family;
  return fmt::format("{} {} {}", kind, one.problem.full_shape().key(), one.name);
}

/// The cases that go into sums. A fused op stands for a layer's forward pass only where the layer
/// has no plain one.
std::vector<std::size_t> summed_positions(const Run& run) {
  std::set<std::pair<std::string, std::string>> plain;
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    if (const Case& one = run.cases[position]; one.origin.network) {
      positions.push_back(position);
      if (one.problem.op->has_gradients()) {
        plain.emplace(one.origin.network->name, layer_key(one));
      }
    }
  }
  std::erase_if(positions, [&](std::size_t position) {
    const Case& one = run.cases[position];
    return one.problem.op->is_fused && plain.contains({one.origin.network->name, layer_key(one)});
  });
  return positions;
}

std::vector<NetworkEntry> gather(const Run& run) {
  std::vector<NetworkEntry> networks;
  std::map<std::string, std::size_t> numbers;
  for (const std::size_t position : summed_positions(run)) {
    const Case& one = run.cases[position];
    const auto [number, is_new] = numbers.try_emplace(one.origin.network->name, networks.size());
    NetworkEntry& network = is_new ? networks.emplace_back(NetworkEntry{one.origin.network.get()})
                                   : networks[number->second];
    const auto [layer, is_new_layer] =
        network.layer_numbers.try_emplace(layer_key(one), network.layers.size());
    if (is_new_layer) {
      network.layers.push_back({&one});
    }
    const Precision precision{one.problem.types.input, one.problem.dtype_label(), one.variant.fill};
    network.positions.push_back(position);
    add_once(network.precisions, precision);
    if (leads(one)) {
      add_once(network.leading_precisions, precision);
    }
    network.layers[layer->second].by_precision[precision][one.problem.op->pass].push_back(position);
  }
  return networks;
}

/// A layer that follows, and has no cases in the network's precision, brings those that it has.
PassCases cases_in(const LayerEntry& layer, const Precision& precision) {
  const auto& own = layer.by_precision;
  if (own.contains(precision)) {
    return own.at(precision);
  }
  if (leads(*layer.first) && !layer.first->origin.network->is_recording && !precision.is_mixed) {
    return {};
  }
  const bool has_dtype = contains(layer.first->problem.op->dtypes, precision.dtype);
  const Dtype nearest = has_dtype ? precision.dtype : float_type_beside(precision.dtype);
  if (const auto found = own.find({nearest, std::string(name_of(nearest)), precision.fill});
      found != own.end()) {
    return found->second;
  }
  return own.size() == 1 ? own.begin()->second : PassCases();
}

/// 0 for a stack's own case, 1 for the library behind a user's kernel, and 2 for one that it
/// borrows.
int distance_from(const std::string& stack, const Run& run, std::size_t position) {
  const std::string own = stack_of(run.cases[position].impl);
  if (stack == best_of_all || own == stack) {
    return 0;
  }
  return is_vendors(own) && is_users(run.info, stack) ? 1 : 2;
}

/// Among those nearest to the stack. A disturbed one only if there is no other.
std::optional<std::size_t> fastest_valid(const Run& run, const std::vector<std::size_t>& positions,
                                         const std::string& stack) {
  const auto rank = [&](std::size_t position) {
    return std::tuple(distance_from(stack, run, position), run.timed(position)->disturbed,
                      run.timed(position)->timing->median_us);
  };
  std::optional<std::size_t> best;
  for (const std::size_t position : positions) {
    if (run.timed(position) != nullptr && (!best || rank(position) < rank(*best))) {
      best = position;
    }
  }
  return best;
}

void accumulate(std::optional<LayerSum>& total, const LayerSum& part, double count = 1) {
  LayerSum& sum = total ? *total : total.emplace();
  sum.timing.median_us += count * part.timing.median_us;
  sum.timing.low_us += count * part.timing.low_us;
  sum.timing.high_us += count * part.timing.high_us;
  sum.borrowed_us += count * part.borrowed_us;
  sum.library_us += count * part.library_us;
  sum.inexact = sum.inexact || part.inexact;
  sum.disturbed = sum.disturbed || part.disturbed;
  sum.complete = sum.complete && part.complete;
}

/// What has no time in a sum.
struct Gaps {
  std::map<std::string, std::vector<std::string>> layers;  ///< By the reason.
  double missed_flops = 0;
  double timed_flops = 0;
};

/// "onednn nhwc", and its dtype if that is not the network's.
std::string label_of(const Case& chosen, Dtype networks) {
  const Problem& problem = chosen.problem;
  return chosen.impl +
         (problem.layout == Layout::native ? "" : fmt::format(" {}", name_of(problem.layout))) +
         (problem.types.input == networks ? ""
                                          : fmt::format(" in {}", name_of(problem.types.input)));
}

std::string reason_for_gap(const Run& run, const PassCases& cases, std::size_t pass) {
  constexpr std::array pass_words{"forward pass", "data gradient", "weight gradient"};
  return fmt::format("the {} where it is {}", pass_words.at(pass),
                     cases[pass].empty() ? "not measured" : run.status_at(cases[pass].front()));
}

/// What one call of the case at `position` adds to a sum.
LayerSum part_from(const Run& run, std::size_t position, const StackSum& sum) {
  const Result& result = *run.results[position];
  LayerSum part{*result.timing, result.is_inexact(), result.disturbed};
  const int distance = distance_from(sum.stack, run, position);
  part.library_us = distance == 1 ? part.timing.median_us : 0;
  part.borrowed_us = distance > 1 ? part.timing.median_us : 0;
  return part;
}

NetworkLayer sum_layer(const Run& run, const Case& first, const PassCases& cases,
                       const StackSum& sum, bool trains, Gaps& gaps) {
  const Operator& op = *first.problem.op;
  NetworkLayer layer{
      .name = first.name, .count = first.count, .op = op.name, .key = layer_key(first)};
  const bool may_lack_passes = first.origin.network->is_recording && cases != PassCases();
  std::vector<std::string> labels;
  const std::size_t passes = op.gradients().size() == 1 ? 2 : cases.size();
  for (std::size_t pass = 0; pass < (trains ? passes : 1); ++pass) {
    LayerSum part{.complete = false};
    double count = 0;
    layer.best[pass] = fastest_valid(run, cases[pass], sum.stack);
    if (const std::optional<std::size_t> best = layer.best[pass]) {
      part = part_from(run, *best, sum);
      count = static_cast<double>(run.cases[*best].count);
      labels.push_back(label_of(run.cases[*best], sum.element_type));
      gaps.timed_flops += count * first.problem.flops();
    } else if (may_lack_passes && cases[pass].empty()) {
      continue;
    } else if (pass > 0 && lacks_gradients(op)) {
      add_once(gaps.layers["gradients that opscope has no op for"], first.name);
    } else {
      gaps.layers[reason_for_gap(run, cases, pass)].push_back(first.name);
    }
    if (pass > 0 && op.is_light && cases[pass].empty()) {
      continue;
    }
    gaps.missed_flops +=
        part.complete ? 0 : static_cast<double>(first.count) * first.problem.flops();
    accumulate(layer.sums[std::min<std::size_t>(pass, 1)], part, count);
    if (trains) {
      accumulate(layer.sums[2], part, count);
    }
  }
  const bool alike =
      !labels.empty() && std::ranges::count(labels, labels.front()) == std::ssize(labels);
  layer.best_label = alike ? labels.front() : join(labels);
  return layer;
}

bool quantizes(const LayerEntry& layer) {
  return layer.first->problem.op->name == quantize_int8().name;
}

/// The layers that quantize belong only to the s8 sums. A network's own are in any, if it has none
/// of those.
bool belongs_to_sum(const LayerEntry& layer, const NetworkEntry& entry,
                    const Precision& precision) {
  return !quantizes(layer) || precision.dtype == Dtype::s8 || precision.is_mixed ||
         (!layer.first->origin.is_aside &&
          std::ranges::count(entry.leading_precisions, Dtype::s8, &Precision::dtype) == 0);
}

void add_shares(StackSum& sum) {
  const double total_us = sum.totals[sum.whole()]->timing.median_us;
  for (NetworkLayer& layer : sum.layers) {
    const std::optional<LayerSum>& own = layer.sums[sum.whole()];
    layer.share = total_us > 0 && own ? own->timing.median_us / total_us : 0;
  }
}

void add_layer(const Run& run, const LayerEntry& entry, const PassCases& cases, bool trains,
               StackSum& sum, Gaps& gaps) {
  const bool is_aside = entry.first->origin.is_aside;
  Gaps unsaid;
  NetworkLayer layer =
      sum_layer(run, *entry.first, cases, sum, trains && !is_aside, is_aside ? unsaid : gaps);
  if (quantizes(entry) && layer.sums[0]) {
    accumulate(sum.quantizing, *layer.sums[0]);
    sum.counts_quantizing = !is_aside;
  }
  if (is_aside) {
    return;
  }
  for (std::size_t i = 0; i < sum_names.size(); ++i) {
    if (layer.sums[i]) {
      accumulate(sum.totals[i], *layer.sums[i]);
    }
  }
  for (const std::optional<std::size_t>& best : layer.best) {
    if (best) {
      sum.covers[run.cases[*best].problem.op->name] += run.cases[*best].count;
    }
  }
  sum.layers.push_back(std::move(layer));
}

void list_gaps(const Gaps& gaps, bool trains, StackSum& sum) {
  sum.flops_share *=
      gaps.missed_flops > 0 ? gaps.timed_flops / (gaps.timed_flops + gaps.missed_flops) : 1;
  for (const auto& [reason, names] : gaps.layers) {
    sum.left_out.push_back(fmt::format(
        "{} ({})", reason, names.size() > 3 ? counted(names.size(), "layer") : join(names)));
  }
  sum.left_out.push_back(fmt::format("{}layout changes between layers{} and a framework's overhead",
                                     sum.covers.contains("broadcast_add") ? "" : "biases, ",
                                     trains ? ", the loss, the optimizer" : ""));
}

StackSum sum_stack(const Run& run, const NetworkEntry& entry, const Precision& precision,
                   std::string_view stack) {
  const bool trains = std::ranges::any_of(entry.layers, [&](const LayerEntry& layer) {
    const PassCases cases = cases_in(layer, precision);
    return !cases[1].empty() || !cases[2].empty();
  });
  const Network& network = *entry.network;
  StackSum sum{.network = network.name,
               .dtype = precision.label(),
               .stack = std::string(stack),
               .totals = {LayerSum()},
               .left_out = network.left_out,
               .phase = network.phase,
               .element_type = precision.dtype,
               .flops_share = network.flops_share};
  Gaps gaps;
  for (const LayerEntry& layer : entry.layers) {
    if (belongs_to_sum(layer, entry, precision)) {
      add_layer(run, layer, cases_in(layer, precision), trains, sum, gaps);
    }
  }
  const bool lacks_shards = std::ssize(run.info.shards) < run.info.shard_count;
  if (lacks_shards) {
    sum.left_out.emplace_back("the layers of other shards");
  }
  for (std::optional<LayerSum>& total : sum.totals) {
    if (total && (network.lacks_costly_work || lacks_shards)) {
      total->complete = false;
    }
  }
  if (sum.quantizing && !sum.quantizing->complete && !sum.counts_quantizing) {
    sum.quantizing.reset();
  }
  add_shares(sum);
  list_gaps(gaps, trains, sum);
  return sum;
}

bool has_a_layer_of_its_own(const Run& run, const StackSum& sum) {
  const auto is_own = [&](const std::optional<std::size_t>& best) {
    return best && distance_from(sum.stack, run, *best) == 0;
  };
  return std::ranges::any_of(sum.layers, [&](const NetworkLayer& layer) {
    return std::ranges::any_of(layer.best, is_own);
  });
}

}  // namespace

std::vector<NetworkSum> sum_networks(const Run& run) {
  std::vector<NetworkSum> sums;
  for (const NetworkEntry& entry : gather(run)) {
    for (const Precision& precision : entry.summed()) {
      NetworkSum& sum =
          sums.emplace_back(NetworkSum{sum_stack(run, entry, precision, best_of_all)});
      for (const std::string& stack : stacks_among(run, entry.positions)) {
        if (StackSum own = sum_stack(run, entry, precision, stack);
            has_a_layer_of_its_own(run, own)) {
          const bool is_shown = own.totals[own.whole()]->borrowed_share() <= 0.5;
          (is_shown ? sum.stacks : sum.hidden).push_back(std::move(own));
        }
      }
    }
  }
  return sums;
}

const WholeModel* whole_model_of(const RunInfo& run, const StackSum& sum) {
  const auto found = std::ranges::find_if(run.whole_models, [&](const WholeModel& model) {
    return model.network == sum.network && (model.dtype.empty() || model.dtype == sum.dtype);
  });
  return found == run.whole_models.end() ? nullptr : &*found;
}

std::set<std::string> timed_layers(const StackSum& sum) {
  std::set<std::string> keys;
  for (const NetworkLayer& layer : sum.layers) {
    if (layer.best[0]) {
      keys.insert(fmt::format("{} {}", layer.key, layer.count));
    }
  }
  return keys;
}

std::int64_t batch_of(const Run& run, const StackSum& sum) {
  const auto timed = std::ranges::find_if(
      sum.layers, [](const NetworkLayer& layer) { return layer.best[0].has_value(); });
  return timed == sum.layers.end() ? 1 : run.cases[*timed->best[0]].batch().value_or(1);
}

}  // namespace opscope
