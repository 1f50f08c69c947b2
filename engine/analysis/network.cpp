#include "engine/analysis/network.h"

#include <fmt/format.h>

#include <map>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// The cases of one layer in one dtype, for the forward pass and each gradient.
using PassCases = std::array<std::vector<std::size_t>, 3>;

struct LayerEntry {
  const Case* first;
  std::map<std::string, PassCases> by_dtype;
};

struct NetworkEntry {
  const Network* network;
  std::vector<std::string> dtypes;
  std::vector<LayerEntry> layers;
  std::map<std::string, std::size_t> layer_numbers;
};

/// 0 for the forward pass, then each gradient. None for a fused op, which is no layer's pass.
std::optional<std::size_t> pass_of(const Operator& op) {
  if (op.is_fused()) {
    return std::nullopt;
  }
  for (const Operator* forward : all_operators()) {
    const std::vector<const Operator*> gradients = forward->gradients();
    if (contains(gradients, &op)) {
      return 1 + std::ranges::find(gradients, &op) - gradients.begin();
    }
  }
  return 0;
}

/// Whether it is a layer for whose gradients there is no op.
bool lacks_gradients(const Operator& op) {
  return pass_of(op) == 0 && op.gradients().empty();
}

std::vector<NetworkEntry> gather(const Run& run) {
  std::vector<NetworkEntry> networks;
  std::map<std::string, std::size_t> numbers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    const std::optional<std::size_t> pass =
        one.origin.network ? pass_of(*one.problem.op) : std::nullopt;
    if (!pass) {
      continue;
    }
    const auto [number, is_new] = numbers.try_emplace(one.origin.network->name, networks.size());
    NetworkEntry& network = is_new ? networks.emplace_back(NetworkEntry{one.origin.network.get()})
                                   : networks[number->second];
    const std::string_view kind = lacks_gradients(*one.problem.op) ? one.problem.op->name() : "";
    const auto [layer, is_new_layer] = network.layer_numbers.try_emplace(
        fmt::format("{} {} {}", kind, one.problem.shape.key(), one.name), network.layers.size());
    if (is_new_layer) {
      network.layers.push_back({&one});
    }
    const std::string dtype =
        one.problem.dtype_label() + (one.variant.fill.empty() ? "" : ' ' + one.variant.fill);
    add_once(network.dtypes, dtype);
    network.layers[layer->second].by_dtype[dtype][*pass].push_back(position);
  }
  return networks;
}

/// A disturbed one only if there is no other.
std::optional<std::size_t> fastest_valid(const Run& run,
                                         const std::vector<std::size_t>& positions) {
  const auto rank = [&](std::size_t position) {
    return std::pair(run.timed(position)->disturbed, run.timed(position)->timing->median_us);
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
  sum.inexact = sum.inexact || part.inexact;
  sum.disturbed = sum.disturbed || part.disturbed;
  sum.complete = sum.complete && part.complete;
}

/// What is to be left out, each reason with its layers.
using Gaps = std::map<std::string, std::vector<std::string>>;

NetworkLayer sum_layer(const Run& run, const Case& first, const PassCases& cases, bool trains,
                       Gaps& gaps) {
  constexpr std::array pass_words{"forward pass", "data gradient", "weight gradient"};
  NetworkLayer layer{first.name, first.count};
  std::vector<std::string> labels;
  for (std::size_t pass = 0; pass < (trains ? cases.size() : 1); ++pass) {
    if (pass > 0 && lacks_gradients(*first.problem.op)) {
      add_once(gaps["gradients that opscope has no op for"], first.name);
      continue;
    }
    LayerSum part{.complete = false};
    layer.best[pass] = fastest_valid(run, cases[pass]);
    if (const std::optional<std::size_t> best = layer.best[pass]) {
      part = {*run.results[*best]->timing, run.results[*best]->verdict.status == Status::inexact,
              run.results[*best]->disturbed};
      const Case& chosen = run.cases[*best];
      labels.push_back(chosen.impl + (chosen.problem.layout == Layout::native
                                          ? ""
                                          : ' ' + std::string(name_of(chosen.problem.layout))));
    } else {
      const bool has_result = !cases[pass].empty() && run.results[cases[pass].front()];
      gaps[fmt::format("the {} where it is {}", pass_words.at(pass),
                       has_result ? name_of(run.results[cases[pass].front()]->verdict.status)
                                  : "not measured")]
          .push_back(first.name);
    }
    accumulate(layer.sums[std::min<std::size_t>(pass, 1)], part, static_cast<double>(first.count));
    if (trains) {
      accumulate(layer.sums[2], part, static_cast<double>(first.count));
    }
  }
  const bool alike =
      !labels.empty() && std::ranges::count(labels, labels.front()) == std::ssize(labels);
  layer.best_label = alike ? labels.front() : join(labels);
  return layer;
}

NetworkSum sum_network(const Run& run, const NetworkEntry& entry, const std::string& dtype) {
  const auto cases_of = [&](const LayerEntry& layer) {
    return layer.by_dtype.contains(dtype) ? layer.by_dtype.at(dtype) : PassCases();
  };
  const bool trains = std::ranges::any_of(entry.layers, [&](const LayerEntry& layer) {
    return !cases_of(layer)[1].empty() || !cases_of(layer)[2].empty();
  });
  NetworkSum sum{
      .network = entry.network->name, .dtype = dtype, .left_out = entry.network->left_out};
  Gaps gaps;
  for (const LayerEntry& own : entry.layers) {
    const NetworkLayer& layer =
        sum.layers.emplace_back(sum_layer(run, *own.first, cases_of(own), trains, gaps));
    for (std::size_t i = 0; i < sum_names.size(); ++i) {
      if (layer.sums[i]) {
        accumulate(sum.totals[i], *layer.sums[i]);
      }
    }
  }
  const std::size_t whole = trains ? 2 : 0;
  for (NetworkLayer& layer : sum.layers) {
    const double total_us = sum.totals[whole]->timing.median_us;
    layer.share = total_us > 0 ? layer.sums[whole]->timing.median_us / total_us : 0;
  }
  for (const auto& [reason, names] : gaps) {
    sum.left_out.push_back(fmt::format(
        "{} ({})", reason, names.size() > 3 ? counted(names.size(), "layer") : join(names)));
  }
  sum.left_out.emplace_back(
      trains ? "biases, layout changes between layers, the loss, the optimizer and a framework's "
               "overhead"
             : "biases, layout changes between layers and a framework's overhead");
  return sum;
}

}  // namespace

std::vector<NetworkSum> sum_networks(const Run& run) {
  std::vector<NetworkSum> sums;
  for (const NetworkEntry& entry : gather(run)) {
    for (const std::string& dtype : entry.dtypes) {
      sums.push_back(sum_network(run, entry, dtype));
    }
  }
  return sums;
}

}  // namespace opscope
