#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"

namespace opscope {
namespace {

Json sums_record(const LayerSums& sums) {
  Json record = Json::object();
  for (std::size_t i = 0; const std::string name : {"forward", "backward", "step"}) {
    const std::optional<LayerSum>& sum = sums.at(i++);
    record[name] = sum ? Json{{"median_us", sum->timing.median_us},
                              {"ci_low_us", sum->timing.low_us},
                              {"ci_high_us", sum->timing.high_us},
                              {"complete", sum->complete},
                              {"inexact", sum->inexact},
                              {"disturbed", sum->disturbed}}
                       : Json();
  }
  return record;
}

Json model_record(const TokenRate& rate) {
  const ModelPhase& phase = rate.phase;
  return {{"name", phase.model},
          {"phase", phase.name},
          {"length", phase.length},
          {"batch", phase.batch},
          {"weights", phase.weights},
          {"tensor_parallel", phase.gpus},
          {"bound_tokens_per_s", Json(rate.bound_tokens_per_s)},
          {"weight_bytes", rate.weight_bytes},
          {"cache_bytes", rate.cache_bytes},
          {"device_bytes", phase.device_bytes},
          {"fits", Json(rate.fits())}};
}

Json quantizing_record(const StackSum& sum) {
  return sum.quantizing ? Json(sum.quantizing->timing.median_us) : Json();
}

Json stack_record(const Run& run, const StackSum& sum) {
  Json record{{"name", sum.stack}};
  record.update(sums_record(sum.totals));
  record.update(Json{{"tokens_per_s", sum.phase ? Json(token_rate(run, sum).tokens_per_s) : Json()},
                     {"borrowed_share", sum.totals[sum.whole()]->borrowed_share()},
                     {"library_share", sum.totals[sum.whole()]->library_share()},
                     {"quantizing_us", quantizing_record(sum)}});
  return record;
}

Json end_to_end_record(const WholeModel* model) {
  if (model == nullptr || model->rounds.empty()) {
    return nullptr;
  }
  const Timing timing = summarise(model->rounds);
  return {{"runtime", model->runtime},     {"version", model->version},
          {"median_us", timing.median_us}, {"ci_low_us", timing.low_us},
          {"ci_high_us", timing.high_us},  {"disturbed", model->disturbed}};
}

Json network_record(const RunAnalysis& analysis, const NetworkSum& sum) {
  const Run& run = analysis.run;
  const auto layer_record = [&](const NetworkLayer& layer) {
    Json record{{"name", layer.name},
                {"count", layer.count},
                {"share", layer.share},
                {"best", array_of(layer.best, [&](const auto& best) {
                   return best ? Json(run.cases[*best].key()) : Json();
                 })}};
    record.update(sums_record(layer.sums));
    return record;
  };
  Json record{{"network", sum.network}, {"dtype", sum.dtype}};
  record.update(sums_record(sum.totals));
  const auto rate = sum.phase ? std::optional(token_rate(run, sum)) : std::nullopt;
  record["tokens_per_s"] = rate ? Json(rate->tokens_per_s) : Json();
  record["model"] = rate ? model_record(*rate) : Json();
  record.update(
      Json{{"covers", sum.covers},
           {"flops_share", sum.flops_share},
           {"left_out", sum.left_out},
           {"layers", array_of(sum.layers, layer_record)},
           {"stacks", array_of(sum.stacks, std::bind_front(stack_record, std::cref(run)))},
           {"quantizing_us", quantizing_record(sum)},
           {"counts_quantizing", sum.counts_quantizing},
           {"end_to_end", end_to_end_record(whole_model_of(run.info, sum))}});
  return record;
}

void add_network_records(const RunAnalysis& analysis, Json& document) {
  document["networks"] =
      array_of(analysis.networks, std::bind_front(network_record, std::cref(analysis)));
}

}  // namespace

Topic network_records_topic() {
  return {.json = add_network_records};
}

}  // namespace opscope
