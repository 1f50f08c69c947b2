#include "engine/analysis/passes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset.h"
#include "engine/ops/convolution/conv.h"

namespace opscope {
namespace {

using PassRow = std::array<PassTime, pass_names.size()>;

constexpr std::array<std::string_view, 3> pass_ops{"conv_fwd", "conv_bwd_data", "conv_bwd_weights"};

struct LayerCases {
  const Case* first = nullptr;
  std::map<std::string, PassRow> variants;
};

std::vector<LayerCases> complete_layers(const Run& run, std::vector<std::string>& variants) {
  std::vector<LayerCases> layers;
  std::map<std::string, std::size_t> layer_of;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    const auto pass = static_cast<std::size_t>(std::ranges::find(pass_ops, one.problem.op->name) -
                                               pass_ops.begin());
    if (pass == pass_ops.size() || one.origin.network) {
      continue;
    }
    const auto [entry, is_new] =
        layer_of.try_emplace(one.problem.full_shape().key() + ' ' + one.name, layers.size());
    if (is_new) {
      layers.push_back({&one});
    }
    const std::string variant =
        fmt::format("{} {} {}", one.problem.dtype_label(), name_of(one.problem.layout), one.impl);
    add_once(variants, variant);
    const std::optional<Result>& result = run.results[position];
    layers[entry->second].variants[variant][pass] = {result ? result->timing : std::nullopt,
                                                     position, result && result->is_inexact(),
                                                     result && result->disturbed};
  }
  for (LayerCases& layer : layers) {
    std::erase_if(layer.variants, [](const auto& entry) {
      return !entry.second[0].position || !entry.second[1].position || !entry.second[2].position;
    });
  }
  std::erase_if(layers, [](const LayerCases& layer) { return layer.variants.empty(); });
  return layers;
}

/// Adds `count` times `part` to `total`.
void add(PassTime& total, const PassTime& part, double count) {
  if (!total.timing || !part.timing) {
    total.timing.reset();
    return;
  }
  total.timing->median_us += count * part.timing->median_us;
  total.timing->low_us += count * part.timing->low_us;
  total.timing->high_us += count * part.timing->high_us;
  total.inexact = total.inexact || part.inexact;
  total.disturbed = total.disturbed || part.disturbed;
}

/// Fills in the backward column and the row of totals.
PassSeries with_sums(PassSeries series, const std::vector<LayerCases>& layers) {
  PassRow total;
  total.fill({Timing{}});
  for (std::size_t i = 0; i < layers.size(); ++i) {
    PassRow& row = series.rows[i];
    row[3] = {Timing{}};
    add(row[3], row[1], 1);
    add(row[3], row[2], 1);
    for (std::size_t pass = 0; pass < row.size(); ++pass) {
      add(total[pass], row[pass], static_cast<double>(layers[i].first->count));
    }
  }
  series.rows.push_back(total);
  return series;
}

void add_published(const Preset& preset, const std::vector<LayerCases>& layers, Passes& passes) {
  const auto key_of = [](const Layer& layer) {
    return conv_fwd().make_shape(layer.fields, Dtype::f32).key();
  };
  for (const Published& published : preset.published) {
    PassSeries series{published.name, true};
    for (const LayerCases& layer : layers) {
      const auto own =
          std::ranges::find(preset.layers, layer.first->problem.full_shape().key(), key_of);
      if (own == preset.layers.end()) {
        return;
      }
      PassRow& row = series.rows.emplace_back();
      for (std::size_t pass = 0; pass < pass_ops.size(); ++pass) {
        const double us = 1e3 * published.ms.at(own - preset.layers.begin())[pass];
        row[pass].timing = {us, us, us};
      }
    }
    passes.series.push_back(with_sums(std::move(series), layers));
  }
}

}  // namespace

std::optional<Passes> find_passes(const Run& run) {
  std::vector<std::string> variants;
  const std::vector<LayerCases> layers = complete_layers(run, variants);
  if (layers.empty()) {
    return std::nullopt;
  }
  Passes passes{names_of(layers, [](const LayerCases& layer) { return layer.first->name; })};
  passes.rows.emplace_back("total");
  for (const std::string& variant : variants) {
    const auto has_it = [&](const LayerCases& layer) { return layer.variants.contains(variant); };
    if (std::ranges::none_of(layers, has_it)) {
      continue;
    }
    PassSeries series{variant};
    for (const LayerCases& layer : layers) {
      series.rows.push_back(has_it(layer) ? layer.variants.at(variant) : PassRow{});
    }
    passes.series.push_back(with_sums(std::move(series), layers));
  }
  for (const Preset& preset : builtin_presets()) {
    if (preset.name == layers.front().first->preset) {
      add_published(preset, layers, passes);
    }
  }
  return passes;
}

}  // namespace opscope
