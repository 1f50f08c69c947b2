#include "engine/import/models/weight_ledger.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/models/tensor_types.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/weight_types.h"

namespace opscope::model_import {
namespace {

/// For a matrix that is too narrow for blocks of 256, as one GPU's share may be.
std::string twin_in_short_blocks(const std::string& format) {
  if (format == "q4_k") {
    return "q4_0";
  }
  return format == "q6_k" ? "q8_0" : format;
}

}  // namespace

std::int64_t bounded_product(std::int64_t one, std::int64_t other) {
  if (static_cast<double>(one) * static_cast<double>(other) > max_dimension) {
    throw InputError(
        fmt::format("{} × {} is past the limit of {} for a size", one, other, max_dimension));
  }
  return one * other;
}

bool WeightLedger::asks_to_quantize() const {
  return weights_ == "f8" || (!weights_.empty() && weights_ != "float" && !names_a_dtype(weights_));
}

/// Where the sizes allow neither the format nor its twin, the weights stay in the dtype.
std::string WeightLedger::add_in_one_format(std::int64_t n, std::int64_t k, double elements) {
  for (const std::string& taken : {weights_, twin_in_short_blocks(weights_)}) {
    if (asks_to_quantize() && allows_weights({.n = n, .k = k}, taken)) {
      other_bytes_ += elements * bytes_per_weight(*find_weight_type(taken));
      if (taken != weights_) {
        stand_ins_[{weights_, taken}] += elements;
      }
      return taken;
    }
  }
  plain_elements_ += elements;
  return "float";
}

std::string WeightLedger::add_as_stored(const std::string& type, std::int64_t k, double elements) {
  const TensorType& own = find_named(tensor_types(), type, "tensor type", &TensorType::name);
  other_bytes_ += own.bytes_of(elements);
  const std::string timed_as(own.timed_as);
  const std::array<std::string, 3> choices{timed_as, twin_in_short_blocks(timed_as), "float"};
  std::string taken(*std::ranges::find_if(
      choices, [k](std::string_view name) { return allows_weights({.k = k}, name); }));
  if (own.length > 1 && taken != type) {
    stand_ins_[{type, taken}] += elements;
  }
  return taken;
}

std::vector<FusedProduct> WeightLedger::add(const Matrices& matrices) {
  const bool is_as_stored = weights_.empty();
  // One format is the same in every layer.
  const std::int64_t alike = is_as_stored ? 1 : matrices.layers;
  std::map<std::pair<std::string, std::int64_t>, std::int64_t> counts;
  for (std::int64_t layer = 0; layer < matrices.layers; layer += alike) {
    std::map<std::string, std::int64_t> outputs;
    for (const auto& [tensor, n] : matrices.parts) {
      const double elements = static_cast<double>(alike * matrices.experts) *
                              static_cast<double>(n) * static_cast<double>(matrices.k);
      all_elements_ += elements;
      const auto types = stored_->types.find(tensor);
      if (is_as_stored &&
          (types == stored_->types.end() || std::ssize(types->second) != matrices.layers)) {
        throw InputError(fmt::format("it should have the tensor {} in {}", tensor,
                                     counted(matrices.layers, "layer")));
      }
      outputs[is_as_stored ? add_as_stored(types->second[layer], matrices.k, elements)
                           : add_in_one_format(n, matrices.k, elements)] += n;
    }
    for (const auto& product : outputs) {
      counts[product] += alike;
    }
  }
  return mapped<FusedProduct>(counts, [](const auto& own) {
    return FusedProduct{own.first.first, bounded_product(own.first.second, 1), own.second};
  });
}

void WeightLedger::fill_in(ModelPhase& phase) const {
  phase.plain_weights = plain_elements_;
  phase.other_weight_bytes = other_bytes_;
}

std::vector<std::string> WeightLedger::left_out() const {
  const auto percent = [&](double elements) {
    const double share = 100 * elements / all_elements_;
    return share < 10 ? fmt::format("{:.2g}%", share) : fmt::format("{:.0f}%", share);
  };
  std::vector<std::string> all;
  all.reserve(stand_ins_.size() + 1);
  for (const auto& [types, elements] : stand_ins_) {
    all.push_back(fmt::format("{} for {} of the weights, which are timed as {}", types.first,
                              percent(elements), types.second));
  }
  if (asks_to_quantize() && plain_elements_ > 0) {
    const std::string rule = weights_ == "f8" ? "sizes that are multiples of 16"
                                              : fmt::format("a width that is a multiple of {}",
                                                            find_weight_type(weights_)->length);
    if (other_bytes_ == 0) {
      throw InputError(
          fmt::format("{} needs {}, and none of its linears has that", weights_, rule));
    }
    all.push_back(fmt::format("{} for {} of the weights, since it needs {}", weights_,
                              percent(plain_elements_), rule));
  }
  return all;
}

}  // namespace opscope::model_import
