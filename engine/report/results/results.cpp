#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/report/cells.h"
#include "engine/report/results/case_charts.h"
#include "engine/report/results/details.h"
#include "engine/report/results/error_report.h"
#include "engine/report/results/result_records.h"
#include "engine/report/results/results_table.h"
#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

void add_failures(const Run& run, std::vector<Sentence>& out) {
  for (const auto& [status, words] :
       {std::pair{Status::wrong, "gave a wrong output"}, {Status::error, "ended in an error"}}) {
    std::vector<std::string> failed;
    for (std::size_t i = 0; i < run.cases.size(); ++i) {
      if (run.results[i] && run.results[i]->verdict.status == status) {
        failed.push_back(fmt::format("{} ({})", run.cases[i].name, plain_words(run.cases[i].impl)));
      }
    }
    if (!failed.empty()) {
      out.push_back({fmt::format("{} of {} {}: {}.", failed.size(),
                                 counted(run.cases.size(), "case"), words, listed(failed, 2)),
                     Sentence::Role::failure});
    }
  }
}

/// How far the figures can be trusted.
void add_checks(const Run& run, std::vector<Sentence>& out) {
  std::vector<float> noises;
  std::size_t valid = 0;
  std::size_t wrong = 0;
  std::size_t sampled = 0;
  for (const std::optional<Result>& result : run.results) {
    valid += result && is_valid(result->verdict.status) ? 1 : 0;
    wrong += result && result->verdict.status == Status::wrong ? 1 : 0;
    sampled +=
        result && result->timing && result->verdict.check.kind.starts_with("sampled") ? 1 : 0;
    if (result && !result->disturbed && result->timing && result->timing->samples > 1) {
      noises.push_back(static_cast<float>(noise(*result->timing)));
    }
  }
  if (valid == 0) {
    return;
  }
  const std::string all = valid == 1 ? "The output passed its check"
                                     : fmt::format("All {} outputs passed their check", valid);
  out.push_back(
      {(wrong == 0 ? all
                   : fmt::format("{} of {} outputs passed their check", valid, valid + wrong)) +
           (sampled == 0 ? ""
                         : fmt::format(" ({}by a sample of elements)",
                                       sampled == valid ? "" : fmt::format("{} ", sampled))) +
           (noises.empty()
                ? "."
                : fmt::format(", and the typical noise is ±{}{}.", format_percent(median(noises)),
                              noises.size() == valid
                                  ? ""
                                  : fmt::format(" in the {} of them with enough calm samples",
                                                noises.size()))),
       Sentence::Role::trust});
}

/// How many cases have no figure, or one with a mark.
void add_exceptions(const Run& run, std::vector<Sentence>& out) {
  std::map<std::string, std::size_t> counts;
  for (const std::optional<Result>& result : run.results) {
    if (!result) {
      ++counts[run.info.state == RunState::running ? "still to be measured" : "not measured"];
      continue;
    }
    if (result->disturbed) {
      ++counts["disturbed by another program"];
    }
    if (const Status status = result->verdict.status; status != Status::ok && !is_failure(status)) {
      ++counts[status == Status::inexact ? "inexact by the library's design"
                                         : std::string(name_of(status))];
    }
  }
  std::vector<std::string> clauses;
  clauses.reserve(counts.size());
  for (const auto& [words, count] : counts) {
    clauses.push_back(fmt::format("{} {} {}",
                                  clauses.empty() ? counted(count, "case") : std::to_string(count),
                                  count == 1 ? "is" : "are", words));
  }
  if (!clauses.empty()) {
    out.push_back({listed(clauses, clauses.size()) + '.', Sentence::Role::trust});
  }
}

void add_verdicts(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  add_failures(analysis.run, out);
  add_checks(analysis.run, out);
  add_exceptions(analysis.run, out);
}

void add_failure_figure(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  if (const RunInfo& info = analysis.run.info; info.failures > 0) {
    out.push_back({fmt::format("{} failed", info.failures), "wrong, or ended in an error", true});
  }
}

void add_results(const RunAnalysis& analysis, std::vector<Section>& out) {
  out.push_back({.table = results_table(analysis)});
  out.push_back({Section::Scope::remarks,
                 reasons_and_warnings(analysis.run) + wrong_outputs_text(analysis.run)});
}

/// A rate comes first where the times of so many or such layers would say little.
void offer_case_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  constexpr std::size_t many_cases = 50;
  const std::vector<Case>& cases = analysis.run.cases;
  const std::vector<Speedup>& speedups = analysis.speedups;
  // For plain passes over memory, the rate says more than a comparison of layouts does.
  const bool are_light =
      std::ranges::all_of(cases, [](const Case& one) { return one.problem.op->is_light; });
  offers.push_back({"Time", time_chart});
  offers.push_back(
      {"Throughput", throughput_chart,
       ChartOffer::weak_if(!are_light && speedups.empty() && cases.size() > many_cases)});
  offers.push_back(
      {"Bandwidth", bandwidth_chart,
       ChartOffer::weak_if(are_light && (speedups.empty() || speedups[0].id == "layout"))});
}

void add_set_up_details(const RunAnalysis& analysis, std::vector<Detail>& out) {
  std::ranges::move(set_up_details(analysis.run), std::back_inserter(out));
}

void add_result_records(const RunAnalysis& analysis, Json& document) {
  const Run& run = analysis.run;
  document["run"] = run_record(run.info);
  document["results"] = Json::array();
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (const std::optional<Result>& result = run.results[i]) {
      Json& record = document["results"].emplace_back(result_record(run, i));
      record.update(
          Json{{"check_seed", result->verdict.check.seed}, {"errors", result->verdict.errors}});
    }
  }
}

}  // namespace

Topic results_topic() {
  return {.sentences = add_verdicts,
          .sections = add_results,
          .charts = offer_case_charts,
          .details = add_set_up_details,
          .json = add_result_records,
          .figures = add_failure_figure};
}

}  // namespace opscope
