#include "engine/report/results/result_records.h"

#include "engine/analysis/headroom.h"
#include "engine/base/names.h"
#include "engine/codec/json.h"
#include "engine/model/operator.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/report/set_up.h"
#include "engine/wording/labels.h"

namespace opscope {

using records::array_of;
using records::Json;

Json case_record(const Case& one) {
  const Problem& problem = one.problem;
  Json shape = Json::object();
  for (const ShapeField& field : problem.full_shape().fields) {
    const Json named = field.is_real ? Json(field.real()) : Json(field.word);
    shape[field.name] = field.word.empty() ? Json(field.value) : named;
  }
  const double flops = problem.flops();
  return {{"key", one.key()},
          {"name", one.name},
          {"op", problem.op->name},
          {"dtype", name_of(problem.types.input)},
          {"out_dtype", name_of(problem.out_dtype())},
          {"layout", name_of(problem.layout)},
          {"impl", one.impl},
          {"shape", shape},
          {"count", one.count},
          {"flops", flops < 0x1p63 ? Json(static_cast<std::int64_t>(flops)) : Json(flops)},
          {"bytes", problem.bytes()},
          {"preset", one.preset},
          {"network", one.origin.network ? one.origin.network->name : ""}};
}

Json result_record(const Run& run, std::size_t position) {
  const Problem& problem = run.cases[position].problem;
  const Result& result = *run.results[position];
  const std::optional<RoofPosition> roof = roof_position(run.info, problem, result);
  // JSON writes NaN as null.
  const Timing timing = result.timing.value_or(Timing{NAN, NAN, NAN});
  const double rated_us = problem.has_cost() ? timing.median_us : NAN;
  Json fields{{"gflops", gflops(problem, rated_us)},
              {"gbps", gbytes_per_second(problem, rated_us)},
              {"rounds", result.rounds.size()},
              {"stops", names_of(result.rounds, &Round::stop)},
              {"check", result.verdict.check.kind},
              {"roof_percent", roof ? Json(100 * roof->share) : Json()},
              {"bound", roof ? Json(roof->bound) : Json()},
              {"effective_rate", roof && roof->is_effective}};
  const auto add = [&]<class T>(const char* name, const T& field) {
    if constexpr (std::is_same_v<T, Status>) {
      fields[name] = name_of(field);
    } else if constexpr (std::is_same_v<T, std::vector<Warning>>) {
      fields[name] = names_of(warnings_of(run, position), &Warning::text);
    } else {
      fields[name] = field;
    }
  };
  visit_fields(result, add);
  visit_fields(timing, add);
  fields["check_error"] = result.verdict.check.kind.empty() ? NAN : result.verdict.check.error;
  Json record = case_record(run.cases[position]);
  for (const char* name :
       {"status",      "reason",          "algorithm",    "median_us", "ci_low_us",
        "ci_high_us",  "samples",         "gflops",       "gbps",      "paced",
        "rounds",      "stops",           "provisional",  "check",     "check_elements",
        "check_error", "workspace_bytes", "threads",      "fill",      "seed",
        "cache",       "warnings",        "roof_percent", "bound",     "effective_rate",
        "metrics",     "disturbed",       "waited_share"}) {
    record[name] = std::move(fields.at(name));
  }
  record["headroom_us"] = Json(headroom_us(run, position));
  if (const std::optional<Clocks> clocks = result.clocks()) {
    record["clocks"] = *clocks;
  }
  return record;
}

Json set_up_record(const Run& run, std::optional<std::size_t> position, const std::string& suffix) {
  const CaseSetUp set_up = position ? set_up_of(run, *position) : CaseSetUp();
  return {{"date" + suffix, run.info.started_at},
          {"host" + suffix, set_up.host},
          {"isa" + suffix, set_up.instruction_set},
          {"library_version" + suffix, set_up.library_version}};
}

Json run_record(const RunInfo& info) {
  return {{"id", info.id},
          {"label", info.label},
          {"state", name_of(info.state)},
          {"uuid", info.uuid},
          {"started_at", info.started_at},
          {"ended_at", info.ended_at.empty() ? Json() : Json(info.ended_at)},
          {"device", info.device},
          {"device_name", info.device_name},
          {"presets", info.presets},
          {"cases", info.cases},
          {"results", info.results},
          {"failures", info.failures},
          {"method", info.method},
          {"settings",
           {{"threads", info.settings.device.threads},
            {"isa", info.settings.device.isa},
            {"max_time_s", info.settings.max_time_s},
            {"fill", info.settings.fill},
            {"seed", info.settings.seed},
            {"cache", info.settings.cache},
            {"workspace_limit", info.settings.device.workspace_limit},
            {"memory_budget", info.settings.memory_budget},
            {"onednn", info.settings.device.onednn},
            {"env", info.settings.device.environment},
            {"timeout_s", info.settings.device.timeout_s},
            {"python", info.settings.device.plug_ins.python},
            {"kernel_flags", info.settings.device.plug_ins.flags},
            {"baseline_impl", info.settings.baseline_impl},
            {"check_seed", info.settings.check_seed}}},
          {"machine", info.machine},
          {"notes", info.notes},
          {"baseline", info.is_baseline},
          {"shard_count", info.shard_count},
          {"shards", array_of(info.shards,
                              [](const Shard& shard) {
                                return Json{{"number", shard.number},
                                            {"uuid", shard.uuid},
                                            {"machine", shard.machine}};
                              })},
          {"host", info.host},
          {"versions", info.versions},
          {"side", info.pairing ? info.pairing->side : ""},
          {"partner", info.pairing ? info.pairing->partner : ""},
          {"commit", info.commit}};
}

}  // namespace opscope
