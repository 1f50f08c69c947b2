#include <cmath>

#include "engine/analysis/comparing/comparison.h"
#include "engine/render/json.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/comparison/totals.h"
#include "engine/report/results/result_records.h"

namespace opscope {
namespace {

using records::array_of;
using records::Json;

Json comparison_row(const Run& a, const Run& b, const ComparisonRow& row) {
  const Judgement judged = row.judgement.value_or(Judgement{NAN, NAN, NAN});  // Written as null.
  Json record{
      {"key", row.key},        {"ratio", judged.ratio},   {"verdict", name_of(row.change())},
      {"name", row.name},      {"ratio_low", judged.low}, {"ratio_high", judged.high},
      {"inexact", row.inexact}};
  const auto add_side = [&](const std::string& side, const Run& run,
                            std::optional<std::size_t> position) {
    const Result* const timed = run.timed(position);
    record["run_" + side] = run.info.id;
    record["impl_" + side] = position ? Json(run.cases[*position].impl) : Json();
    record["status_" + side] = run.result_at(position) ? Json(run.status_at(position)) : Json();
    record["median_us_" + side] = timed ? Json(timed->timing->median_us) : Json();
  };
  add_side("a", a, row.a);
  add_side("b", b, row.b);
  record.update(Json{{"notes", row.notes},
                     {"finding", row.judgement ? row.judgement->finding() : ""},
                     {"disturbed", row.disturbed},
                     {"on_fewer_threads", row.on_fewer_threads},
                     {"pairs", judged.pairs},
                     {"key_b", row.b ? Json(b.cases[*row.b].key()) : Json()}});
  return record;
}

Json change_record(const ComparisonRow& row) {
  return row.judgement ? Json(row.change_us) : Json();
}

/// For each of a run's cases, the first total that it is in, or null.
std::vector<const TotalChange*> totals_by_case(const Comparison& comparison, const Run& b) {
  std::vector<const TotalChange*> totals(b.cases.size());
  for (const TotalChange& total : comparison.totals) {
    for (const LayerChange& layer : total.layers) {
      if (layer.b && totals[*layer.b] == nullptr) {
        totals[*layer.b] = &total;
      }
    }
  }
  return totals;
}

std::string comparisons_csv(const RunComparisons& compared) {
  CsvWriter csv;
  for (std::size_t i = 0; const Comparison& comparison : compared.comparisons) {
    const Run& later = compared.runs[++i];
    const std::vector<const TotalChange*> totals = totals_by_case(comparison, later);
    for (const ComparisonRow& row : comparison.rows) {
      Json set_ups = set_up_record(compared.runs.front(), row.a, "_a");
      set_ups.update(set_up_record(later, row.b, "_b"));
      set_ups["change_us"] = change_record(row);
      const TotalChange* const total = row.b ? totals[*row.b] : nullptr;
      const Json fields = total ? total_record(*total) : total_record({});
      for (const auto& [name, value] : fields.items()) {
        set_ups["total_" + name] = total ? value : Json();
      }
      csv.add(comparison_row(compared.runs.front(), later, row), set_ups);
    }
  }
  return csv.text();
}

Json difference_record(const Difference& difference) {
  return {{"name", difference.name}, {"a", difference.a}, {"b", difference.b}};
}

Json kernels_record(const Comparison& comparison) {
  const std::optional<Judgement>& judged = comparison.of_kernels;
  return judged ? Json{{"names", comparison.kernels},
                       {"ratio", judged->ratio},
                       {"ratio_low", judged->low},
                       {"ratio_high", judged->high},
                       {"verdict", name_of(judged->change)}}
                : Json();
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
          {"geomean_finding", geomean ? Json(geomean->finding()) : Json()},
          {"totals", array_of(comparison.totals, total_record)},
          {"kernels", kernels_record(comparison)}};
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
      rows.back()["change_us"] = change_record(row);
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
           {"runs", array_of(compared.runs, [](const Run& run) { return run_record(run.info); })},
           {"models", ModelsBySetUp(compared.runs).record()},
           {"summary", answer.findings},
           {"advice", answer.advice}});
  return records::dump(document);
}

}  // namespace opscope
