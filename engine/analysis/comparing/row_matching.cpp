#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/analysis/comparing/rows.h"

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

}  // namespace

void match_rows(const Run& a, const Run& b, Comparison& comparison) {
  const bool by_problem = comparison.across_devices;
  comparison.rows = comparison.paired ? match_by_position(a, b)
                                      : match(entries_of(a, by_problem), entries_of(b, by_problem));
}

}  // namespace opscope
