#include "engine/report/records.h"

#include <fmt/format.h>

#include <set>

#include "engine/codec/json.h"
#include "engine/report/cells.h"
#include "engine/report/results/result_records.h"
#include "engine/report/run_report.h"
#include "engine/report/topic.h"

namespace opscope {
namespace {

using records::dump;

Json round_record(const Round& round) {
  Json record;
  visit_fields(round, [&](const char* name, const auto& field) { record[name] = field; });
  record.erase("clocks");
  return record;
}

Json run_document(const Run& run, bool with_samples) {
  const RunAnalysis analysis(run);
  Json ordered;
  for (const char* name :
       {"run", "results", "ceilings", "rankings", "passes", "networks", "speedups"}) {
    ordered[name] = nullptr;
  }
  Json document = from_all_topics(analysis, &Topic::json, std::move(ordered));
  for (std::size_t i = 0; const std::optional<Result>& result : run.results) {
    if (result && with_samples) {
      document["results"][i++]["round_samples"] = array_of(result->rounds, round_record);
    }
  }
  const Answer answer = answer_for(analysis);
  document.update(Json{{"summary", answer.findings}, {"advice", answer.advice}});
  return document;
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
        Json last = set_up_record(run, i, "");
        last["share"] = Json(analysis.shares[i]);
        last["headroom_us"] = record["headroom_us"];
        record.erase("headroom_us");
        csv.add(record, last);
      }
    }
  }
  return csv.text();
}

/// Google Benchmark's tools want a row for each repetition, all in one unit.
void add_repetitions(const Case& one, const Result& result, Json& rows) {
  const std::string marks = marked("", result);
  for (const Round& round : result.rounds) {
    for (const float us : round.times_us) {
      rows.push_back(
          {{"name", one.key()},
           {"run_name", one.key()},
           {"run_type", "iteration"},
           {"iterations", round.launches},
           {"real_time", us},
           {"cpu_time", us},
           {"time_unit", "us"},
           {"label", marks.empty() ? one.name : fmt::format("{} ({})", one.name, marks)}});
    }
  }
}

}  // namespace

std::string encode_run(const Run& run, Encoding encoding) {
  return encoding == Encoding::csv ? results_csv({&run, 1}) : dump(run_document(run, false));
}

std::string encode_export(std::span<const Run> runs, Encoding encoding) {
  if (encoding == Encoding::csv) {
    return results_csv(runs);
  }
  return dump({{"runs", array_of(runs, [](const Run& run) { return run_document(run, true); })}});
}

std::string encode_gbench(std::span<const Run> runs) {
  Json rows = Json::array();
  for (const Run& run : runs) {
    std::set<std::string> seen;  // Identical cases share their samples.
    for (std::size_t i = 0; i < run.cases.size(); ++i) {
      if (run.timed(i) != nullptr && seen.insert(run.cases[i].key()).second) {
        add_repetitions(run.cases[i], *run.results[i], rows);
      }
    }
  }
  Json context{{"date", runs.front().info.started_at}, {"executable", "opscope"}};
  context.update(Json(runs.front().info.machine));
  return records::dump({{"context", context}, {"benchmarks", rows}});
}

}  // namespace opscope
