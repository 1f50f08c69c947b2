#include "engine/report/records.h"

#include "engine/analysis/passes.h"
#include "engine/analysis/speedup.h"
#include "engine/analysis/token_rates.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/model/json.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/answers/answer.h"
#include "engine/report/device_notes.h"
#include "engine/report/json.h"
#include "engine/report/ranking.h"
#include "engine/report/roofline_report.h"
#include "engine/report/set_up.h"

namespace opscope {
namespace {

using records::array_of;
using records::dump;
using records::encode_list;
using records::Json;
using records::or_null;
using records::run_record;

Json case_record(const Case& one) {
  const Problem& problem = one.problem;
  Json shape = Json::object();
  for (const ShapeField& field : problem.shape.fields) {
    const Json named = field.is_real ? Json(field.real()) : Json(field.word);
    shape[field.name] = field.word.empty() ? Json(field.value) : named;
  }
  const double flops = problem.flops();
  return {{"key", one.key()},
          {"name", one.name},
          {"op", problem.op->name()},
          {"dtype", name_of(problem.dtype)},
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

Json errors_record(const std::optional<ErrorMap>& errors) {
  const auto picture_record = [](const ErrorPicture& picture) {
    return Json{{"title", picture.title}, {"rows", picture.rows}};
  };
  return errors ? Json{{"wrong", errors->wrong},
                       {"compared", errors->compared},
                       {"elements", errors->elements},
                       {"region", errors->region},
                       {"examples", errors->examples},
                       {"pictures", array_of(errors->pictures, picture_record)}}
                : Json();
}

Json round_record(const Round& round) {
  return {{"launches", round.launches}, {"stop", round.stop},
          {"times_us", round.times_us}, {"probes_us", round.probes_us},
          {"waits_us", round.waits_us}, {"meeting", round.turns.meeting},
          {"place", round.turns.place}, {"turns_us", round.turns.times_us}};
}

Json result_record(const Run& run, std::size_t position) {
  const Case& one = run.cases[position];
  const Result& result = *run.results[position];
  const std::optional<RoofPosition> roof = roof_position(run.info, one.problem, result);
  const auto& [status, reason, check, errors] = result.verdict;
  const Timing timing = result.timing.value_or(Timing{.median_us = 1});
  const auto if_timed = [&](double value) { return result.timing ? Json(value) : Json(); };
  Json record = case_record(one);
  record.update(Json{{"status", name_of(status)},
                     {"reason", reason},
                     {"algorithm", result.algorithm},
                     {"median_us", if_timed(timing.median_us)},
                     {"ci_low_us", if_timed(timing.low_us)},
                     {"ci_high_us", if_timed(timing.high_us)},
                     {"samples", timing.samples},
                     {"gflops", if_timed(gflops(one.problem, timing.median_us))},
                     {"gbps", if_timed(gbytes_per_second(one.problem, timing.median_us))},
                     {"paced", or_null(timing.paced)},
                     {"rounds", result.rounds.size()},
                     {"stops", names_of(result.rounds, &Round::stop)},
                     {"provisional", result.provisional},
                     {"check", check.kind},
                     {"check_elements", check.elements},
                     {"check_error", check.kind.empty() ? Json() : Json(check.error)},
                     {"workspace_bytes", result.workspace_bytes},
                     {"threads", result.threads},
                     {"fill", result.fill},
                     {"seed", result.seed},
                     {"cache", result.cache},
                     {"warnings", warnings_of(run, position)},
                     {"roof_percent", roof ? Json(100 * roof->share) : Json()},
                     {"bound", roof ? Json(roof->bound) : Json()},
                     {"effective_rate", roof && roof->is_effective},
                     {"metrics", result.metrics},
                     {"disturbed", result.disturbed},
                     {"waited_share", result.waited_share}});
  if (const std::optional<Clocks> clocks = result.clocks()) {
    record["clocks"] = *clocks;
  }
  return record;
}

Json speedup_record(const Run& run, const Speedup& speedup) {
  const auto row_record = [&](const SpeedupRow& row) {
    const Ratio ratio = row.ratio.value_or(Ratio{});
    const auto if_valid = [&](double value) { return row.ratio ? Json(value) : Json(); };
    return Json{{"name", run.cases[row.contender].name},
                {"key", run.cases[row.contender].key()},
                {"baseline_key", run.cases[row.baseline].key()},
                {"variant", speedup.variants[row.variant].name},
                {"speedup", if_valid(ratio.value)},
                {"time_ratio", if_valid(1 / ratio.value)},
                {"ci_low", if_valid(ratio.low)},
                {"ci_high", if_valid(ratio.high)},
                {"inexact", ratio.inexact}};
  };
  const auto variant_record = [](const SpeedupVariant& variant) {
    return Json{{"name", variant.name},       {"geomean", or_null(variant.geomean)},
                {"pairs", variant.pairs},     {"matched", variant.matched},
                {"inexact", variant.inexact}, {"judged", variant.judged},
                {"faster", variant.faster}};
  };
  return {{"id", speedup.id},
          {"title", speedup.title},
          {"baseline", speedup.baseline_name},
          {"variants", array_of(speedup.variants, variant_record)},
          {"rows", array_of(speedup.rows, row_record)}};
}

Json pass_records(const Run& run) {
  const Passes passes = find_passes(run).value_or(Passes{});
  Json records = Json::array();
  for (const PassSeries& series : passes.series) {
    for (std::size_t row = 0; row < passes.rows.size(); ++row) {
      Json record{
          {"series", series.name}, {"published", series.published}, {"layer", passes.rows[row]}};
      for (std::size_t pass = 0; pass < pass_names.size(); ++pass) {
        const std::optional<Timing>& timing = series.rows[row][pass].timing;
        record[std::string(pass_names[pass]) + "_us"] = timing ? Json(timing->median_us) : Json();
      }
      record["disturbed"] = std::ranges::any_of(series.rows[row], &PassTime::disturbed);
      records.push_back(record);
    }
  }
  return records;
}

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
          {"bound_tokens_per_s", or_null(rate.bound_tokens_per_s)},
          {"weight_bytes", rate.weight_bytes},
          {"cache_bytes", rate.cache_bytes},
          {"device_bytes", phase.device_bytes},
          {"fits", or_null(rate.fits())}};
}

Json network_record(const Run& run, const NetworkSum& sum) {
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
  const std::optional<TokenRate> rate = token_rate(run, sum);
  record["tokens_per_s"] = rate ? or_null(rate->tokens_per_s) : Json();
  record["model"] = rate ? model_record(*rate) : Json();
  record.update(Json{{"covers", sum.covers},
                     {"flops_share", sum.flops_share},
                     {"left_out", sum.left_out},
                     {"layers", array_of(sum.layers, layer_record)}});
  return record;
}

Json run_document(const Run& run, bool with_samples) {
  Json results = Json::array();
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (const std::optional<Result>& result = run.results[i]) {
      results.push_back(result_record(run, i));
      results.back()["check_seed"] = result->verdict.check.seed;
      results.back()["errors"] = errors_record(result->verdict.errors);
      if (with_samples) {
        results.back()["round_samples"] = array_of(result->rounds, round_record);
      }
    }
  }
  const auto kernel_record = [](const PlugIn& file) {
    return Json{{"name", file.name},
                {"path", file.path},
                {"hash", file.hash},
                {"source", file.source},
                {"companions", file.companions}};
  };
  const RunAnalysis analysis(run);
  const Answer answer = answer_for(analysis);
  return {
      {"run", run_record(run.info)},
      {"results", results},
      {"ceilings", run.info.ceilings},
      {"rankings", array_of(find_rankings(run),
                            [&](const Ranking& ranking) {
                              std::vector<std::size_t> ranked = ranking.positions;
                              std::erase_if(ranked, [&](std::size_t i) {
                                return run.timed(i) != run.trusted(i);
                              });
                              return Json{{"title", ranking.title},
                                          {"keys", names_of(run.cases_at(ranked), &Case::key)}};
                            })},
      {"passes", pass_records(run)},
      {"networks",
       array_of(analysis.sums, [&](const NetworkSum& sum) { return network_record(run, sum); })},
      {"speedups", array_of(analysis.speedups,
                            [&](const Speedup& speedup) { return speedup_record(run, speedup); })},
      {"kernels", array_of(run.info.settings.device.plug_ins.files, kernel_record)},
      {"summary", answer.findings},
      {"advice", answer.advice}};
}

/// Rows that stand alone: each names its run, and carries its speed-ups.
std::string results_csv(std::span<const Run> runs) {
  CsvWriter csv;
  for (const Run& run : runs) {
    const RunAnalysis analysis(run);
    std::vector<Json> ratios(run.cases.size(), Json::object());
    for (const Speedup& speedup : analysis.speedups) {
      for (const SpeedupRow& row : speedup.rows) {
        ratios[row.contender]["speedup_" + speedup.id] =
            row.ratio ? Json(row.ratio->value) : Json();
      }
    }
    for (std::size_t i = 0; i < run.cases.size(); ++i) {
      if (run.results[i]) {
        Json record = result_record(run, i);
        record.update(Json{{"run", run.info.id},
                           {"label", run.info.label},
                           {"device", run.info.device},
                           {"device_name", run.info.device_name}});
        record.update(ratios[i]);
        Json last = records::set_up_record(run, i, "");
        last["share"] = or_null(analysis.shares[i]);
        csv.add(record, last);
      }
    }
  }
  return csv.text();
}

}  // namespace

Json records::set_up_record(const Run& run, std::optional<std::size_t> position,
                            const std::string& suffix) {
  const CaseSetUp set_up = position ? set_up_of(run, *position) : CaseSetUp();
  return {{"date" + suffix, run.info.started_at},
          {"host" + suffix, set_up.host},
          {"isa" + suffix, set_up.instruction_set},
          {"library_version" + suffix, set_up.library_version}};
}

Json records::run_record(const RunInfo& info) {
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
          {"partner", info.pairing ? info.pairing->partner : ""}};
}

std::string encode_devices(std::span<const DeviceInfo> devices, Encoding encoding) {
  const auto record = [](const DeviceInfo& device) {
    return Json{{"id", device.id},
                {"name", device.name},
                {"available", device.usable()},
                {"reason", device.unavailable},
                {"dtypes", names_of(device.dtypes, [](Dtype dtype) { return name_of(dtype); })},
                {"implementations", names_of(device.implementations, &ImplementationInfo::name)},
                {"machine", device.record},
                {"missing", names_of(device.lacks, &Lack::what)},
                {"commands", commands_for({&device, 1})},
                {"has_driver", device.has_driver},
                {"has_card", device.has_card}};
  };
  return encode_list("devices", array_of(devices, record), encoding);
}

std::string encode_presets(std::span<const Preset> presets, Encoding encoding) {
  const auto record = [](const Preset& preset) {
    return Json{{"name", preset.name},
                {"title", preset.title},
                {"description", preset.description},
                {"source", preset.source},
                {"ops", preset.default_ops()},
                {"layers", preset.layers.size()},
                {"group", preset.group}};
  };
  return encode_list("presets", array_of(presets, record), encoding);
}

std::string encode_cases(std::span<const Case> cases, Encoding encoding,
                         const std::vector<std::string>& left_out) {
  const Json list = array_of(cases, case_record);
  return encoding == Encoding::csv ? to_csv(list) : dump({{"cases", list}, {"left_out", left_out}});
}

std::string encode_run_list(std::span<const RunInfo> runs, Encoding encoding) {
  // CSV spreads objects out, where these would take the columns of the machine's record.
  const auto csv_record = [](const RunInfo& info) {
    const auto assignment = [](const auto& entry) { return entry.first + '=' + entry.second; };
    Json record = run_record(info);
    for (const char* name :
         {"onednn", "env", "timeout_s", "python", "kernel_flags", "baseline_impl", "check_seed"}) {
      record["settings"].erase(name);
    }
    record.erase("host");
    record["versions"] = names_of(info.versions, assignment);
    record.update(Json{{"server", info.host},
                       {"onednn_folder", info.settings.device.onednn},
                       {"env", names_of(info.settings.device.environment, assignment)},
                       {"timeout_s", info.settings.device.timeout_s}});
    return record;
  };
  return encode_list(
      "runs", encoding == Encoding::csv ? array_of(runs, csv_record) : array_of(runs, run_record),
      encoding);
}

std::string encode_verifications(std::span<const Verification> rows, Encoding encoding) {
  const auto record = [&](const Verification& row) {
    Json own{{"name", row.name},
             {"impl", row.impl},
             {"status", name_of(row.verdict.status)},
             {"reason", row.verdict.reason}};
    if (encoding == Encoding::json && row.verdict.errors) {
      own["errors"] = errors_record(row.verdict.errors);
    }
    return own;
  };
  return encode_list("results", array_of(rows, record), encoding);
}

std::string encode_run(const Run& run, Encoding encoding) {
  return encoding == Encoding::csv ? results_csv({&run, 1}) : dump(run_document(run, false));
}

std::string encode_export(std::span<const Run> runs, Encoding encoding) {
  if (encoding == Encoding::csv) {
    return results_csv(runs);
  }
  return dump({{"runs", array_of(runs, [](const Run& run) { return run_document(run, true); })}});
}

}  // namespace opscope
