#include "engine/analysis/comparing/comparison.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "engine/base/names.h"
#include "engine/statistics/paired_estimate.h"
#include "engine/statistics/statistics.h"

namespace opscope {
namespace {

/// What one run has for a key: the best of its cases for each fill.
struct Entry {
  std::string key;
  std::string fill;
  std::size_t position;
};

/// Calm, valid and fast first, then whatever has a reason to give.
std::pair<int, double> rank(const std::optional<Result>& result) {
  if (result && result->timing) {
    return {result->disturbed ? 0 : -1, result->timing->median_us};
  }
  return {result ? 2 - static_cast<int>(is_failure(result->verdict.status)) : 3, 0};
}

std::vector<Entry> entries_of(const Run& run, bool by_problem) {
  std::vector<Entry> entries;
  std::map<std::pair<std::string, std::string>, std::size_t> index;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Case& one = run.cases[position];
    const Entry entry{by_problem ? one.problem.key() + one.variant.key() : one.key(), one.fill,
                      position};
    const auto [found, is_new] = index.try_emplace({entry.key, entry.fill}, entries.size());
    if (is_new) {
      entries.push_back(entry);
    } else if (std::size_t& best = entries[found->second].position;
               rank(run.results[position]) < rank(run.results[best])) {
      best = position;
    }
  }
  return entries;
}

/// Pairs entries of the same key: first those of the same fill, then any.
std::vector<ComparisonRow> match(const std::vector<Entry>& a, const std::vector<Entry>& b) {
  std::multimap<std::string, const Entry*> unpaired;
  for (const Entry& entry : b) {
    unpaired.emplace(entry.key, &entry);
  }
  std::vector<ComparisonRow> rows(a.size());
  for (const bool any_fill : {false, true}) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      const auto [first, last] = unpaired.equal_range(a[i].key);
      const auto found = std::find_if(first, last, [&](const auto& item) {
        return any_fill || item.second->fill == a[i].fill;
      });
      rows[i].key = a[i].key;
      rows[i].a = a[i].position;
      if (!rows[i].b && found != last) {
        rows[i].b = found->second->position;
        unpaired.erase(found);
      }
    }
  }
  for (const auto& [key, entry] : unpaired) {
    rows.push_back({.key = key, .b = entry->position});
  }
  std::ranges::sort(rows.begin() + std::ssize(a), rows.end(), {}, &ComparisonRow::b);
  return rows;
}

std::vector<ComparisonRow> match_by_position(const Run& a, const Run& b) {
  std::vector<ComparisonRow> rows;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < std::min(a.cases.size(), b.cases.size()); ++i) {
    const Case& own = a.cases[i];
    if (seen.insert(fmt::format("{} {} {}", own.key(), own.fill, b.cases[i].key())).second) {
      rows.push_back({.key = own.key(), .a = i, .b = i});
    }
  }
  return rows;
}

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

/// What its two cases differ in: "f32 → bf16".
std::vector<Difference> differences_between(const Case& a, const Case& b) {
  const auto facts = [](const Case& one) {
    return MachineRecord{{"dtype", one.problem.dtype_label()},
                         {"layout", std::string(name_of(one.problem.layout))},
                         {"implementation", one.impl}};
  };
  return opscope::differences_between(facts(a), facts(b));
}

/// Empty unless they took turns with each other, and have calm pairs enough or more to come.
std::optional<Judgement> judge_as_pair(const Result& a, const Result& b, double threshold) {
  const std::vector<TurnRatio> ratios = turn_ratios(a, b);
  if (ratios.empty() || a.disturbed || b.disturbed) {
    return std::nullopt;
  }
  const Judgement judged = judge_turns(ratios, threshold);
  return judged.has_interval() || a.provisional ? std::optional(judged) : std::nullopt;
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

/// Each distinct one once.
void add_case_differences(const Run& a, const Run& b, Comparison& comparison) {
  std::set<std::string> seen;
  for (const ComparisonRow& row : comparison.rows) {
    for (const Difference& difference : differences_between(a.cases[*row.a], b.cases[*row.b])) {
      if (seen.insert(difference.describe()).second) {
        comparison.differences.push_back(difference);
      }
    }
  }
}

std::optional<Judgement> geomean_of(const Comparison& comparison) {
  std::vector<Judgement> judgements;
  for (const ComparisonRow& row : comparison.rows) {
    if (row.judgement && !row.disturbed) {
      judgements.push_back(*row.judgement);
    }
  }
  return judgements.empty() ? std::nullopt
                            : std::optional(judge_together(judgements, comparison.threshold));
}

/// A row stands for all layers of its network that have its key.
void add_changes(const Run& a, const Run& b, Comparison& comparison) {
  const auto name = [](const Case& one) {
    return fmt::format("{} {} {}", one.key(), one.fill,
                       one.origin.network ? one.origin.network->name : one.place());
  };
  std::map<std::string, std::int64_t> counts;
  std::set<std::string> seen;  // A side may have a case once for each that it meets.
  for (const Case& one : b.cases) {
    counts[name(one)] += seen.insert(name(one) + one.place()).second ? one.count : 0;
  }
  for (ComparisonRow& row : comparison.rows) {
    if (row.judgement) {
      row.change_us = static_cast<double>(counts.at(name(b.cases[*row.b]))) *
                      (b.timed(row.b)->timing->median_us - a.timed(row.a)->timing->median_us);
    }
  }
}

/// Before the differences have any of cases or of algorithms.
void add_kernels_ratio(const Run& a, const Run& b, Comparison& comparison) {
  const auto is_of_a_kernel = [](const Difference& one) {
    return one.name.starts_with(kernel_fact("")) || one.name.starts_with(runtime_fact(""));
  };
  if (!std::ranges::all_of(comparison.differences, is_of_a_kernel)) {
    return;
  }
  std::vector<Judgement> judgements;
  for (const ComparisonRow& row : comparison.rows) {
    if (!row.judgement || row.disturbed || !is_users(b.info, b.cases[*row.b].impl)) {
      continue;
    }
    const Case& after = b.cases[*row.b];
    const auto is_its_own = [&](const Difference& one) {
      return !is_fact_of_another(one.name, after.impl);
    };
    if (a.cases[*row.a].problem.key() == after.problem.key() &&
        (a.cases[*row.a].impl != after.impl ||
         std::ranges::any_of(comparison.differences, is_its_own))) {
      add_once(comparison.kernels, after.impl);
      judgements.push_back(*row.judgement);
    }
  }
  if (!judgements.empty()) {
    comparison.of_kernels = judge_together(judgements, comparison.threshold);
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

/// Each distinct change once, and in the notes of the rows that have it.
void add_algorithm_changes(const Run& a, const Run& b, Comparison& comparison) {
  std::map<std::pair<std::string, std::string>, std::size_t> changes;
  for (ComparisonRow& row : comparison.rows) {
    if (!row.judgement) {
      continue;
    }
    const Difference change{"algorithm", a.results[*row.a]->algorithm,
                            b.results[*row.b]->algorithm};
    // A plug-in's algorithm is its own name.
    const bool is_named_already =
        change.a == a.cases[*row.a].impl && change.b == b.cases[*row.b].impl;
    if (change.a != change.b && !is_named_already) {
      ++changes[{change.a, change.b}];
      row.notes.push_back(change.describe());
    }
  }
  for (const auto& [names, count] : changes) {
    comparison.differences.push_back(
        {"algorithm of " + counted(count, "case"), names.first, names.second});
  }
}

/// Whether the sides of an A/B comparison have an interval at `position`, or one of them failed.
bool is_conclusive(const Run& a, const Run& b, std::size_t position) {
  const std::optional<Result>& before = a.results.at(position);
  const std::optional<Result>& after = b.results.at(position);
  if (!before || !after) {
    return false;
  }
  return a.failed(position) || b.failed(position) ||
         judge_as_pair(*before, *after, default_threshold).value_or(Judgement()).has_interval();
}

}  // namespace

std::size_t Comparison::count(Change change) const {
  return std::ranges::count(rows, change, &ComparisonRow::change);
}

std::string Comparison::summary() const {
  const std::size_t disturbed = count(&ComparisonRow::disturbed);
  std::vector<std::string> parts;
  for (const Change change :
       {Change::slower, Change::faster, Change::same, Change::unclear, Change::unmatched}) {
    if (const std::size_t own = count(change) - (change == Change::unclear ? disturbed : 0);
        own > 0) {
      parts.push_back(fmt::format("{} {}", own, name_of(change)));
    }
  }
  if (disturbed > 0) {
    parts.push_back(fmt::format("{} disturbed", disturbed));
  }
  if (const auto fewer = count(&ComparisonRow::on_fewer_threads); fewer > 0) {
    parts.back() += fmt::format("; {} measured on fewer threads", fewer);
  }
  if (!geomean) {
    return join(parts) +
           (disturbed > 0 ? "; no case is calm in both" : "; no case is valid in both");
  }
  return fmt::format("{}; geomean {} over {}{}: {}", join(parts), geomean->ratio_text(),
                     counted(rows.size() - count(Change::unmatched) - disturbed, "case"),
                     std::ranges::any_of(rows, &ComparisonRow::inexact) ? ", some inexact" : "",
                     geomean->finding());
}

bool ComparisonRow::is_shown_above(double share) const {
  return judgement && judgement->is_shown_above(share);
}

bool ComparisonRow::is_undecided_at(double share) const {
  return judgement && !is_shown_above(share) &&
         (judgement->ratio > 1 + share || disturbed || on_fewer_threads);
}

std::vector<const ComparisonRow*> Comparison::open_rows(const Run& b,
                                                        const Question& question) const {
  std::set<std::string> in_open_totals;
  for (const TotalChange& total : totals) {
    if (question.total_gate && total.is_gated && total.judgement &&
        total.judgement->is_undecided_at(*question.total_gate)) {
      for (const LayerChange& layer : total.layers) {
        in_open_totals.insert(layer.b ? b.cases[*layer.b].key() : "");
      }
    }
  }
  std::vector<const ComparisonRow*> open;
  for (const ComparisonRow& row : rows) {
    if (row.change() == Change::unclear || (question.gate && row.is_undecided_at(*question.gate)) ||
        (row.judgement && !in_open_totals.empty() &&
         in_open_totals.contains(b.cases[*row.b].key()))) {
      open.push_back(&row);
    }
  }
  return open;
}

std::vector<Case> Comparison::open_cases(const Run& b, const Question& question) const {
  return mapped<Case>(open_rows(b, question),
                      [&](const ComparisonRow* row) { return b.cases[*row->b]; });
}

void take_settled(Run& a, Run& b, const Run& settled_a, const Run& settled_b) {
  const auto name = [](const Case& one, const Case& other) {
    return fmt::format("{} {} {} {}", one.key(), one.fill, other.key(), other.fill);
  };
  std::map<std::string, std::size_t> settled;
  for (std::size_t i = 0; i < settled_a.cases.size(); ++i) {
    if (is_conclusive(settled_a, settled_b, i)) {
      settled[name(settled_a.cases[i], settled_b.cases[i])] = i;
    }
  }
  const Comparison comparison = compare_runs(a, b);
  Sides<Run> taken;
  for (const ComparisonRow& row : comparison.rows) {
    const auto found =
        row.a && row.b ? settled.find(name(a.cases[*row.a], b.cases[*row.b])) : settled.end();
    if (found == settled.end()) {
      continue;
    }
    a.set_result(*row.a, settled_a.results[found->second].value());
    b.set_result(*row.b, settled_b.results[found->second].value());
    for (std::size_t side = 0; const Run* run : {&settled_a, &settled_b}) {
      taken[side].cases.push_back(run->cases[found->second]);
      taken[side++].results.push_back(run->results[found->second]);
    }
  }
  // A row stands for all of a run's identical cases. In a side, those may have met different ones.
  if (!comparison.paired) {
    a.take_results_of(taken[0]);
    b.take_results_of(taken[1]);
  }
}

bool are_paired(const RunInfo& a, const RunInfo& b) {
  return a.pairing && a.pairing->partner == b.uuid;
}

double usual_threshold(std::span<const Run> runs) {
  return runs.size() == 2 && are_paired(runs[0].info, runs[1].info)
             ? runs[0].info.pairing->question.threshold
             : default_threshold;
}

Comparison compare_runs(const Run& a, const Run& b, double threshold, const Precedents& precedents,
                        const StoredRule& rule) {
  const bool across = a.info.device_name != b.info.device_name;
  const bool paired = are_paired(a.info, b.info);
  Comparison comparison{
      threshold, across, paired, differences_between(a, b),
      paired ? match_by_position(a, b) : match(entries_of(a, across), entries_of(b, across))};
  const std::vector<Drift> drifts = paired ? std::vector<Drift>(comparison.rows.size())
                                           : drifts_of(a, b, comparison.rows, precedents, rule);
  for (std::size_t i = 0; i < drifts.size(); ++i) {
    judge_row(a, b, drifts[i], rule, comparison, comparison.rows[i]);
  }
  add_changes(a, b, comparison);
  add_kernels_ratio(a, b, comparison);
  comparison.totals = compare_totals(
      a, b, layer_judge(a, b, comparison, drifts.empty() ? Drift() : Drift{drifts[0].of_rounds}),
      threshold);
  if (paired) {
    add_case_differences(a, b, comparison);
  }
  if (!across) {
    add_algorithm_changes(a, b, comparison);
  }
  comparison.geomean = geomean_of(comparison);
  return comparison;
}

RunComparisons::RunComparisons(std::vector<Run> compared, double threshold,
                               std::span<const Precedents> precedents)
    : runs(std::move(compared)) {
  const Precedents none;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    comparisons.push_back(compare_runs(runs.front(), runs[i], threshold,
                                       precedents.empty() ? none : precedents[i - 1]));
  }
}

}  // namespace opscope
