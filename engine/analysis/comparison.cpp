#include "engine/analysis/comparison.h"

#include <fmt/format.h>

#include <map>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/statistics.h"

namespace opscope {
namespace {

/// What one run has for a key: the best of its cases for each fill.
struct Entry {
  std::string key;
  std::string fill;
  std::size_t position;
};

/// Valid and fast first, then whatever has a reason to give.
std::pair<int, double> rank(const std::optional<Result>& result) {
  if (result && result->timing) {
    return {0, result->timing->median_us};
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

/// Null unless it is valid. Then `notes` gets the reason.
const Result* valid_side(const Run& run, std::optional<std::size_t> position,
                         std::vector<std::string>& notes) {
  const Result* const result =
      position && run.results[*position] ? &*run.results[*position] : nullptr;
  if (result && result->timing) {
    return result;
  }
  const std::string_view absent = position ? "not measured" : "not";
  notes.push_back(
      fmt::format("{} in run {}", result ? name_of(result->verdict.status) : absent, run.info.id));
  return nullptr;
}

bool have_one_probe(const RunInfo& a, const RunInfo& b) {
  const auto probe = [](const RunInfo& info) {
    return info.machine.contains("pace_probe") ? info.machine.at("pace_probe") : "";
  };
  return a.device_name == b.device_name && probe(a) == probe(b);
}

void judge_row(const Run& a, const Run& b, const Comparison& comparison, ComparisonRow& row) {
  row.name = row.a ? a.cases[*row.a].name : b.cases[*row.b].name;
  const Result* const before = valid_side(a, row.a, row.notes);
  const Result* const after = valid_side(b, row.b, row.notes);
  if (!before || !after) {
    row.newly_failed = before != nullptr && b.failed(row.b);
    return;
  }
  const bool same_device = have_one_probe(a.info, b.info) && before->threads == after->threads;
  row.judgement = judge_change(*before, *after, same_device, comparison.threshold);
  row.inexact =
      before->verdict.status == Status::inexact || after->verdict.status == Status::inexact;
  if (row.inexact) {
    row.notes.emplace_back("inexact");
  }
  if (!row.judgement->doubt.empty()) {
    row.notes.push_back(row.judgement->doubt);
  }
  if (comparison.across_devices) {
    row.notes.push_back(a.cases[*row.a].impl + " → " + b.cases[*row.b].impl);
  }
  if (before->fill != after->fill) {
    row.notes.push_back(Difference{"fill", before->fill, after->fill}.describe());
  }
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
    if (change.a != change.b) {
      ++changes[{change.a, change.b}];
      row.notes.push_back(change.describe());
    }
  }
  for (const auto& [names, count] : changes) {
    comparison.differences.push_back(
        {"algorithm of " + counted(count, "case"), names.first, names.second});
  }
}

}  // namespace

std::size_t Comparison::count(Change change) const {
  return std::ranges::count(rows, change, &ComparisonRow::change);
}

std::string Comparison::summary() const {
  std::vector<std::string> parts;
  for (const Change change :
       {Change::slower, Change::faster, Change::same, Change::unclear, Change::unmatched}) {
    if (count(change) > 0) {
      parts.push_back(fmt::format("{} {}", count(change), name_of(change)));
    }
  }
  if (!geomean) {
    return join(parts) + "; no case is valid in both";
  }
  return fmt::format("{}; geomean {} over {}{}", join(parts), format_ratio(*geomean),
                     counted(rows.size() - count(Change::unmatched), "case"),
                     std::ranges::any_of(rows, &ComparisonRow::inexact) ? ", some inexact" : "");
}

std::vector<ComparisonRow> Comparison::regressions(double share) const {
  std::vector<ComparisonRow> found;
  std::ranges::copy_if(rows, std::back_inserter(found), [&](const ComparisonRow& row) {
    return row.newly_failed || (row.change() == Change::slower && row.judgement->low > 1 + share);
  });
  return found;
}

std::vector<Case> Comparison::unclear_cases(const Run& b) const {
  std::vector<Case> cases;
  for (const ComparisonRow& row : rows) {
    if (row.change() == Change::unclear) {
      cases.push_back(b.cases[*row.b]);
    }
  }
  return cases;
}

Comparison compare_runs(const Run& a, const Run& b, double threshold) {
  const bool across = a.info.device_name != b.info.device_name;
  Comparison comparison{threshold, across, differences_between(a, b),
                        match(entries_of(a, across), entries_of(b, across))};
  std::vector<double> ratios;
  for (ComparisonRow& row : comparison.rows) {
    judge_row(a, b, comparison, row);
    if (row.judgement) {
      ratios.push_back(row.judgement->ratio);
    }
  }
  if (!across) {
    add_algorithm_changes(a, b, comparison);
  }
  if (!ratios.empty()) {
    comparison.geomean = geometric_mean(ratios);
  }
  return comparison;
}

RunComparisons::RunComparisons(std::vector<Run> compared, double threshold)
    : runs(std::move(compared)) {
  for (std::size_t i = 1; i < runs.size(); ++i) {
    comparisons.push_back(compare_runs(runs.front(), runs[i], threshold));
  }
}

}  // namespace opscope
