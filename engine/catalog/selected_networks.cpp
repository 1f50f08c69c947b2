#include "engine/catalog/selected_networks.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/base/text.h"
#include "engine/import/layer_list.h"
#include "engine/model/operator.h"

namespace opscope {

void SelectedNetworks::begin_layer(const Preset& preset, const Layer& layer,
                                   std::span<const Sweep> sweeps) {
  network_ = layer.origin.network.get();
  if (network_ == nullptr) {
    return;
  }
  // Rows that differ only in their dtype, layout or pass are one layer. In a recording each pass
  // is work that ran.
  const Operator& op = preset.usual_op(layer);
  const bool is_apart = op.is_light || network_->is_recording;
  layer_ = fmt::format("{}\n{}\n", layer.name, is_apart ? op.name : op.family);
  for (const auto& [name, value] : shape_fields(layer.fields)) {
    layer_.append(name).append("=").append(value).append(",");
  }
  wholes_[network_->name].layers.try_emplace(layer_, Work{&layer, &op, sweeps});
}

std::shared_ptr<const Network> SelectedNetworks::network_at(const LayerPoint& point) {
  if (network_ == nullptr) {
    return nullptr;
  }
  std::shared_ptr<Network>& network = wholes_[network_->name].copies[point.place].network;
  if (!network) {
    network = std::make_shared<Network>(*network_);
    network->name += point.place;
    if (network->phase) {
      network->phase->model += point.place;
      // Training needs much more than the weights, so nothing is said of whether it fits.
      network->phase->device_bytes = network->phase->trains() ? 0 : device_bytes_;
    }
  }
  return network;
}

void SelectedNetworks::note_case_at(const LayerPoint& point) {
  if (network_ != nullptr) {
    wholes_[network_->name].copies[point.place].layers.insert(layer_);
  }
}

std::map<std::string, double> SelectedNetworks::Work::flops() const {
  std::map<std::string, double> all{{"", flops_of(*layer, *op)}};
  try {
    for_each_point(*layer, *op, sweeps_for(*layer, *op, sweeps), [&](const LayerPoint& point) {
      all[point.place] = flops_of({.count = layer->count, .fields = point.fields}, *op);
      return true;
    });
  } catch (const InputError&) {
    return all;  // A layer that is not selected need not allow the sweep.
  }
  return all;
}

void SelectedNetworks::mark(const Whole& whole) {
  std::map<std::string, std::map<std::string, double>> flops;
  for (const auto& [place, copy] : whole.copies) {
    if (copy.layers.empty() || copy.layers.size() == whole.layers.size()) {
      continue;
    }
    Network& network = *copy.network;
    double all = 0;
    double lacking = 0;
    for (const auto& [layer, work] : whole.layers) {
      const auto& own = flops.contains(layer) ? flops.at(layer) : flops[layer] = work.flops();
      const double here = own.at(own.contains(place) ? place : "");
      all += here;
      if (!copy.layers.contains(layer)) {
        lacking += here;
        network.lacks_costly_work |= !work.op->is_light || network.phase.has_value();
      }
    }
    network.left_out.push_back(counted(whole.layers.size() - copy.layers.size(), "layer") +
                               " that the selection leaves out");
    network.flops_share *= lacking > 0 ? 1 - lacking / all : 1;
  }
}

void SelectedNetworks::mark_what_is_lacking() {
  std::ranges::for_each(std::views::values(wholes_), mark);
}

void mark_as_part(std::vector<Case>& part, std::span<const Case> whole) {
  const auto layer_of = [](const Case& one) {
    return fmt::format("{}\n{}\n{}", one.place(), one.problem.op->name, one.problem.dtype_label());
  };
  std::set<std::string> seen;
  const auto counted_flops = [](const Case& one) {
    return static_cast<double>(one.count) * one.problem.flops();
  };
  std::map<std::string, double> kept_flops;
  for (const Case& one : part) {
    if (one.origin.network && seen.insert(layer_of(one)).second) {
      kept_flops[one.origin.network->name] += counted_flops(one);
    }
  }
  std::map<std::string, std::vector<const Case*>> lacking;
  for (const Case& one : whole) {
    if (one.origin.network && !one.origin.is_aside && seen.insert(layer_of(one)).second) {
      lacking[one.origin.network->name].push_back(&one);
    }
  }
  std::map<std::string, std::shared_ptr<Network>> marked;
  for (Case& one : part) {
    if (!one.origin.network || !lacking.contains(one.origin.network->name)) {
      continue;
    }
    std::shared_ptr<Network>& network = marked[one.origin.network->name];
    if (!network) {
      network = std::make_shared<Network>(*one.origin.network);
      const std::vector<const Case*>& others = lacking.at(network->name);
      double all_flops = kept_flops.at(network->name);
      for (const Case* other : others) {
        all_flops += counted_flops(*other);
      }
      network->flops_share *= all_flops > 0 ? kept_flops.at(network->name) / all_flops : 1;
      network->left_out.push_back(counted(others.size(), "layer") + " that this run leaves out");
      network->lacks_costly_work |=
          network->phase || std::ranges::any_of(others, [](const Case* other) {
            return !other->problem.op->is_light;
          });
    }
    one.origin.network = network;
  }
}

}  // namespace opscope
