#include <fmt/format.h>

#include <set>

#include "engine/analysis/comparison.h"
#include "engine/history/import.h"
#include "engine/model/labels.h"
#include "engine/report/answers/comparison_answer.h"
#include "engine/report/json.h"

// The documents of records.h that are about several runs.
namespace opscope {
namespace {

using records::array_of;
using records::Json;

Json comparison_row(const Run& a, const Run& b, const ComparisonRow& row) {
  const auto judged = [&](double Judgement::* figure) {
    return row.judgement ? Json((*row.judgement).*figure) : Json();
  };
  Json record{{"key", row.key},
              {"ratio", judged(&Judgement::ratio)},
              {"verdict", name_of(row.change())},
              {"name", row.name},
              {"ratio_low", judged(&Judgement::low)},
              {"ratio_high", judged(&Judgement::high)},
              {"inexact", row.inexact}};
  const auto add_side = [&](const std::string& side, const Run& run,
                            std::optional<std::size_t> position) {
    const Result* const result =
        position && run.results[*position] ? &*run.results[*position] : nullptr;
    record["run_" + side] = run.info.id;
    record["impl_" + side] = position ? Json(run.cases[*position].impl) : Json();
    record["status_" + side] = result ? Json(name_of(result->verdict.status)) : Json();
    record["median_us_" + side] =
        result && result->timing ? Json(result->timing->median_us) : Json();
  };
  add_side("a", a, row.a);
  add_side("b", b, row.b);
  record.update(Json{{"notes", row.notes},
                     {"finding", row.judgement ? row.judgement->finding() : ""},
                     {"disturbed", row.disturbed},
                     {"on_fewer_threads", row.on_fewer_threads},
                     {"pairs", row.judgement ? row.judgement->pairs : 0},
                     {"key_b", row.b ? Json(b.cases[*row.b].key()) : Json()}});
  return record;
}

std::string comparisons_csv(const RunComparisons& compared) {
  CsvWriter csv;
  for (std::size_t i = 0; const Comparison& comparison : compared.comparisons) {
    const Run& later = compared.runs[++i];
    for (const ComparisonRow& row : comparison.rows) {
      Json set_ups = records::set_up_record(compared.runs.front(), row.a, "_a");
      set_ups.update(records::set_up_record(later, row.b, "_b"));
      csv.add(comparison_row(compared.runs.front(), later, row), set_ups);
    }
  }
  return csv.text();
}

Json difference_record(const Difference& difference) {
  return {{"name", difference.name}, {"a", difference.a}, {"b", difference.b}};
}

/// What is said of two runs as a whole.
Json whole_record(const Comparison& comparison) {
  const std::optional<Judgement>& geomean = comparison.geomean;
  return {{"differences", array_of(comparison.differences, difference_record)},
          {"paired", comparison.paired},
          {"geomean", geomean ? Json(geomean->ratio) : Json()},
          {"geomean_low", geomean ? Json(geomean->low) : Json()},
          {"geomean_high", geomean ? Json(geomean->high) : Json()},
          {"geomean_verdict", geomean ? Json(name_of(geomean->change)) : Json()},
          {"geomean_finding", geomean ? Json(geomean->finding()) : Json()}};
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

std::string encode_comparisons(const RunComparisons& compared, Encoding encoding) {
  if (encoding == Encoding::csv) {
    return comparisons_csv(compared);
  }
  Json rows = Json::array();
  Json summaries = Json::array();
  for (std::size_t i = 0; const Comparison& comparison : compared.comparisons) {
    const Run& later = compared.runs[++i];
    for (const ComparisonRow& row : comparison.rows) {
      rows.push_back(comparison_row(compared.runs.front(), later, row));
    }
    summaries.push_back({{"run_b", later.info.id}, {"across_devices", comparison.across_devices}});
    summaries.back().update(whole_record(comparison));
  }
  const Answer answer = answer_for(compared);
  Json document = whole_record(compared.comparisons.front());
  document.update(
      Json{{"rows", rows},
           {"threshold", compared.comparisons.front().threshold},
           {"comparisons", summaries},
           {"runs",
            array_of(compared.runs, [](const Run& run) { return records::run_record(run.info); })},
           {"summary", answer.findings},
           {"advice", answer.advice}});
  return records::dump(document);
}

std::string encode_trend(std::span<const TrendPoint> points, Encoding encoding) {
  const auto record = [](const TrendPoint& point) {
    const auto timed = [&](double Timing::* figure) {
      return point.timing ? Json((*point.timing).*figure) : Json();
    };
    return Json{{"run", point.run},
                {"started_at", point.started_at},
                {"label", point.label},
                {"device_name", point.device_name},
                {"status", name_of(point.status)},
                {"median_us", timed(&Timing::median_us)},
                {"ci_low_us", timed(&Timing::low_us)},
                {"ci_high_us", timed(&Timing::high_us)},
                {"algorithm", point.algorithm},
                {"changes", point.changes},
                {"disturbed", point.disturbed}};
  };
  return records::encode_list("points", array_of(points, record), encoding);
}

std::string encode_import(const ImportSummary& summary, Encoding encoding) {
  Json record = Json::object();
  for (const auto& [name, outcome] : {std::pair{"added", ImportOutcome::added},
                                      {"merged", ImportOutcome::merged},
                                      {"known", ImportOutcome::known},
                                      {"live", ImportOutcome::live}}) {
    record[name] = summary.runs.contains(outcome) ? summary.runs.at(outcome) : 0;
  }
  return encoding == Encoding::csv ? to_csv(Json::array({record})) : records::dump(record);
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
