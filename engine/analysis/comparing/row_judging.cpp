#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "engine/analysis/comparing/rows.h"
#include "engine/base/names.h"
#include "engine/statistics/paired_estimate.h"
#include "engine/statistics/statistics.h"

namespace opscope {
namespace {

/// Null unless it is valid. Then `notes` gets the reason.
const Result* valid_side(const Run& run, std::optional<std::size_t> position,
                         std::vector<std::string>& notes) {
  if (!run.timed(position)) {
    notes.push_back(
        fmt::format("{} in run {}", position ? run.status_at(position) : "not", run.info.id));
  }
  return run.timed(position);
}

bool have_one_probe(const Run& a, const Run& b, const ComparisonRow& row) {
  // The probe runs on the widest vectors that the run may use.
  const auto probe = [](const RunInfo& info) {
    const auto fact = [&](const char* name) {
      return info.machine.contains(name) ? info.machine.at(name) : "";
    };
    return std::pair(fact("pace_probe"), fact("simd"));
  };
  // A plug-in has no probe.
  const auto has_probe = [](const Result* result) {
    return !result->rounds.empty() && !result->rounds.front().probes_us.empty();
  };
  return has_probe(a.timed(row.a)) == has_probe(b.timed(row.b)) &&
         a.info.device_name == b.info.device_name && probe(a.info) == probe(b.info) &&
         a.timed(row.a)->threads == b.timed(row.b)->threads;
}

/// For each row. Five rounds or a few runs can look steadier than a case is, so each case is taken
/// to stray at least as far as the median case does.
std::vector<Drift> drifts_of(const Run& a, const Run& b, const std::vector<ComparisonRow>& rows,
                             const Precedents& precedents, const StoredRule& rule) {
  constexpr std::size_t enough_runs = 6;
  std::vector<Drift> drifts(rows.size());
  std::vector<float> spreads;
  std::vector<float> steps;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Result* const before = a.trusted(rows[i].a);
    const Result* const after = b.trusted(rows[i].b);
    if (before == nullptr || after == nullptr || !turn_ratios(*before, *after).empty()) {
      continue;
    }
    const bool same_device = have_one_probe(a, b, rows[i]);
    spreads.push_back(static_cast<float>(round_spread(*before, *after, same_device, rule)));
    const auto past = precedents.find({a.cases[*rows[i].a].key(), before->fill});
    if (same_device && past != precedents.end()) {
      drifts[i].of_runs = usual_step(past->second, rule);
    }
    if (drifts[i].of_runs) {
      steps.push_back(static_cast<float>(*drifts[i].of_runs));
      drifts[i].runs_suffice = past->second.size() >= enough_runs;
    }
  }
  const double usual_spread = spreads.empty() ? 0 : median(spreads);
  const double least_step = steps.empty() ? 0 : median(steps);
  for (Drift& drift : drifts) {
    drift.of_rounds = usual_spread;
    if (drift.of_runs) {
      drift.of_runs = std::max(*drift.of_runs, least_step);
    }
  }
  return drifts;
}

void judge_row(const Run& a, const Run& b, const Drift& drift, const StoredRule& rule,
               Comparison& comparison, ComparisonRow& row) {
  row.name = row.a ? a.cases[*row.a].name : b.cases[*row.b].name;
  const Result* const before = valid_side(a, row.a, row.notes);
  const Result* const after = valid_side(b, row.b, row.notes);
  if (!before || !after) {
    row.newly_failed = b.failed(row.b) && !a.failed(row.a);
    return;
  }
  if (a.info.uuid != b.info.uuid) {
    row.judgement = judge_as_pair(*before, *after, comparison.threshold);
  }
  if (!row.judgement && (comparison.paired || !a.trusted(row.a) || !b.trusted(row.b))) {
    row.judgement = without_verdict(*before, *after, "disturbed");
    row.disturbed = true;
  } else if (!row.judgement) {
    row.judgement =
        judge_change(*before, *after, have_one_probe(a, b, row), comparison.threshold, drift, rule);
    comparison.with_precedents += drift.of_runs ? 1 : 0;
  }
  row.inexact = before->is_inexact() || after->is_inexact();
  if (row.inexact) {
    row.notes.emplace_back("inexact");
  }
  row.on_fewer_threads = comparison.paired && a.cases[*row.a].variant.threads == 0 &&
                         before->threads < a.info.settings.device.threads;
  if (row.on_fewer_threads) {
    row.notes.push_back("on " + counted(before->threads, "thread") + ", since the CPU was busy");
  }
  if (!row.judgement->doubt.empty()) {
    row.notes.push_back(row.judgement->doubt);
  }
  for (const Difference& difference : differences_between(a.cases[*row.a], b.cases[*row.b])) {
    row.notes.push_back(difference.a + " → " + difference.b);
  }
  if (before->fill != after->fill) {
    row.notes.push_back(Difference{"fill", before->fill, after->fill}.describe());
  }
}

/// The fastest cases of a layer need not share a row. If the sides took turns, B's then counts
/// against the case that it met, and all that lies between that one and A's is in doubt.
JudgeLayer layer_judge(const Run& a, const Run& b, const Comparison& comparison,
                       const Drift& drift) {
  const auto name = [](const Run& run, std::size_t position) {
    return run.cases[position].key() + ' ' + run.cases[position].fill;
  };
  std::map<std::string, std::map<std::string, const ComparisonRow*>> rows;
  for (const ComparisonRow& row : comparison.rows) {
    if (row.judgement) {
      rows[name(b, *row.b)][name(a, *row.a)] = &row;
    }
  }
  Sides<std::set<std::string>> disturbed;
  for (std::size_t side = 0; const Run* run : {&a, &b}) {
    for (std::size_t i = 0; i < run->cases.size(); ++i) {
      if (run->timed(i) != nullptr && run->timed(i)->disturbed) {
        disturbed[side].insert(name(*run, i));
      }
    }
    ++side;
  }
  return [&, name, drift, disturbed, rows = std::move(rows)](std::size_t of_a, std::size_t of_b) {
    const Result& before = *a.timed(of_a);
    const Result& after = *b.timed(of_b);
    // One run may have passed over its fastest case only because that was disturbed.
    if (disturbed[0].contains(name(b, of_b)) || disturbed[1].contains(name(a, of_a))) {
      return without_verdict(before, after, "disturbed");
    }
    const auto met = rows.find(name(b, of_b));
    if (met != rows.end() && met->second.contains(name(a, of_a))) {
      return *met->second.at(name(a, of_a))->judgement;
    }
    if (!comparison.paired || met == rows.end()) {
      return comparison.paired
                 ? without_verdict(before, after, "no turns")
                 : judge_change(before, after, have_one_probe(a, b, {.a = of_a, .b = of_b}),
                                comparison.threshold, drift);
    }
    const ComparisonRow& row = *met->second.begin()->second;
    const double gap = std::log(a.timed(row.a)->timing->median_us / before.timing->median_us);
    Judgement judged = *row.judgement;
    if (judged.has_interval()) {
      judged.error[0] += std::abs(gap);
      return judge_ratio(std::log(judged.ratio) + gap, judged.error, comparison.threshold);
    }
    return without_verdict(before, after, judged.doubt);
  };
}

}  // namespace

std::vector<Difference> differences_between(const Case& a, const Case& b) {
  const auto facts = [](const Case& one) {
    return MachineRecord{{"dtype", one.problem.dtype_label()},
                         {"layout", std::string(name_of(one.problem.layout))},
                         {"implementation", one.impl}};
  };
  return differences_between(facts(a), facts(b));
}

std::optional<Judgement> judge_as_pair(const Result& a, const Result& b, double threshold) {
  const std::vector<TurnRatio> ratios = turn_ratios(a, b);
  if (ratios.empty() || a.disturbed || b.disturbed) {
    return std::nullopt;
  }
  const Judgement judged = judge_turns(ratios, threshold);
  return judged.has_interval() || a.provisional ? std::optional(judged) : std::nullopt;
}

JudgeLayer judge_rows(const Run& a, const Run& b, const Precedents& precedents,
                      const StoredRule& rule, Comparison& comparison) {
  const std::vector<Drift> drifts = comparison.paired
                                        ? std::vector<Drift>(comparison.rows.size())
                                        : drifts_of(a, b, comparison.rows, precedents, rule);
  for (std::size_t i = 0; i < drifts.size(); ++i) {
    judge_row(a, b, drifts[i], rule, comparison, comparison.rows[i]);
  }
  return layer_judge(a, b, comparison, drifts.empty() ? Drift() : Drift{drifts[0].of_rounds});
}

}  // namespace opscope
