#include "engine/analysis/comparing/gate.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

using Reasons = std::vector<std::string>;

std::string about(const Case& one, std::string_view finding) {
  return fmt::format("{}: {} ({})", one.name, finding, one.key());
}

std::string about(const TotalChange& total) {
  return fmt::format(
      "the total of {}: {}", total.title(),
      total.judgement->has_interval() ? total.judgement->ratio_text() : total.judgement->doubt);
}

std::vector<const TotalChange*> gated_totals(const Comparison& comparison,
                                             const Question& question) {
  std::vector<const TotalChange*> totals;
  for (const TotalChange& total : comparison.totals) {
    if (question.total_gate && total.is_gated) {
      totals.push_back(&total);
    }
  }
  return totals;
}

/// Empty if each of A's networks has a total to be judged by.
std::string why_no_totals(const Run& a, const Comparison& comparison, const Question& question) {
  std::set<std::string> judged;
  for (const TotalChange* total : gated_totals(comparison, question)) {
    if (!total->judgement) {
      return fmt::format("the totals of {} cannot be compared, since {}", total->title(),
                         total->obstacle);
    }
    judged.insert(total->network + ' ' + total->dtypes[0]);
  }
  for (const NetworkSum& sum : sum_networks(a)) {
    if (sum.totals[0]->timing.median_us > 0 && !judged.contains(sum.network + ' ' + sum.dtype)) {
      return "only one of the runs has a total of " + sum.title();
    }
  }
  return judged.empty() ? "the runs have no network, and so no total" : "";
}

/// A run that an older version stored does not say which ops its kernels had.
bool has_dropped(const RunInfo& run, const Case& one) {
  const PlugIn* const kernel = run.settings.device.plug_ins.find(one.impl);
  return kernel != nullptr && !kernel->ops.empty() && !contains(kernel->ops, one.problem.op->name);
}

/// The positions in B of the cases that had a time in A. Every case counts, and not only the best
/// that a row across devices stands for.
std::set<std::size_t> timed_before(const Run& a, const Run& b, const Comparison& comparison) {
  std::set<std::string> keys;
  for (std::size_t i = 0; comparison.across_devices && i < a.cases.size(); ++i) {
    if (a.timed(i)) {
      keys.insert(a.cases[i].key());
    }
  }
  std::set<std::size_t> positions;
  for (std::size_t i = 0; !keys.empty() && i < b.cases.size(); ++i) {
    if (keys.contains(b.cases[i].key())) {
      positions.insert(i);
    }
  }
  for (const ComparisonRow& row : comparison.rows) {
    if (a.timed(row.a) && row.b) {
      positions.insert(*row.b);
    }
  }
  return positions;
}

Reasons failures_of(const Run& a, const Run& b, const Comparison& comparison,
                    const Question& question) {
  Reasons reasons;
  for (std::size_t i = 0; i < b.cases.size(); ++i) {
    if (b.failed(i)) {
      reasons.push_back(about(b.cases[i], b.status_at(i)));
    }
  }
  for (std::size_t i = 0; i < a.cases.size(); ++i) {
    if (a.timed(i) && has_dropped(b.info, a.cases[i])) {
      reasons.push_back(about(a.cases[i], "the kernel no longer has this op"));
    }
  }
  for (const ComparisonRow& row : comparison.rows) {
    if (question.gate && row.is_shown_above(*question.gate)) {
      reasons.push_back(about(b.cases[*row.b], row.judgement->ratio_text()));
    }
  }
  for (const TotalChange* total : gated_totals(comparison, question)) {
    if (total->judgement && total->judgement->is_shown_above(*question.total_gate)) {
      reasons.push_back(about(*total));
    }
  }
  for (const std::size_t i : timed_before(a, b, comparison)) {
    if (!b.timed(i) && !b.failed(i)) {
      reasons.push_back(
          about(b.cases[i], fmt::format("it had a time, and now is {}", b.status_at(i))));
    }
  }
  return reasons;
}

/// Empty if there is something.
std::string why_nothing_to_judge(const Run& a, const Run& b, const Comparison& comparison,
                                 const Question& question) {
  if (a.info.uuid == b.info.uuid) {
    return fmt::format("run {} is set against itself", a.info.id);
  }
  for (const RunInfo* run : {&a.info, &b.info}) {
    if (run->state != RunState::finished) {
      return fmt::format("run {} did not finish", run->id);
    }
  }
  // Across devices a row is a problem, whichever implementation is the best at it.
  for (const PlugIn& kernel : a.info.settings.device.plug_ins.files) {
    const auto has_it = [&](const Run& run) {
      return std::ranges::count(run.cases, kernel.name, &Case::impl) > 0;
    };
    if (!comparison.paired && !comparison.across_devices && has_it(a) && !has_it(b)) {
      return fmt::format(
          "run {} lacks the kernel {} of run {}. A kernel is named after its file, and `opscope "
          "ab` compares two of different names",
          b.info.id, kernel.name, a.info.id);
    }
  }
  if (std::string why = question.total_gate ? why_no_totals(a, comparison, question) : "";
      !why.empty()) {
    return why;
  }
  const auto has_interval = [](const ComparisonRow& row) {
    return row.judgement && row.judgement->has_interval();
  };
  if (std::ranges::any_of(comparison.rows, has_interval)) {
    return "";
  }
  if (std::ranges::any_of(comparison.rows, &ComparisonRow::disturbed)) {
    return fmt::format(
        "runs {} and {} have no undisturbed case in common. Close the other program, or leave it a "
        "core with --threads, and measure again",
        a.info.id, b.info.id);
  }
  return fmt::format("runs {} and {} have no {} in common", a.info.id, b.info.id,
                     comparison.geomean ? "case with rounds enough" : "valid case");
}

}  // namespace

GateVerdict judge_gate(const Run& a, const Run& b, const Comparison& comparison,
                       const Question& question) {
  if (Reasons failures = failures_of(a, b, comparison, question); !failures.empty()) {
    return {GateOutcome::failed, std::move(failures)};
  }
  if (const std::string why = why_nothing_to_judge(a, b, comparison, question); !why.empty()) {
    return {GateOutcome::nothing_to_judge, {why}};
  }
  GateVerdict verdict;
  for (const ComparisonRow& row : comparison.rows) {
    if (question.gate && row.is_undecided_at(*question.gate)) {
      const std::string timed =
          row.judgement->ratio_text() + (row.on_fewer_threads ? ", on fewer threads" : "");
      verdict.reasons.push_back(about(b.cases[*row.b], row.disturbed ? "disturbed" : timed));
    }
  }
  const bool on_fewer_threads = comparison.count(&ComparisonRow::on_fewer_threads) > 0;
  for (const TotalChange* total : gated_totals(comparison, question)) {
    if (total->judgement->is_undecided_at(*question.total_gate) || on_fewer_threads) {
      verdict.reasons.push_back(about(*total) + (on_fewer_threads ? ", on fewer threads" : ""));
    }
  }
  verdict.outcome = verdict.reasons.empty() ? GateOutcome::passed : GateOutcome::undecided;
  return verdict;
}

}  // namespace opscope
