#include <algorithm>
#include <map>
#include <ranges>

#include "engine/analysis/speedup.h"
#include "engine/analysis/sweeps.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

using FieldNames = std::vector<std::string>;

/// What cases share that differ in the `padded` fields alone.
std::string key_without(Case one, const FieldNames& padded) {
  Shape rest;
  for (const ShapeField& field : one.problem.shape.fields) {
    if (field.in_key && !contains(padded, field.name)) {
      rest.fields.push_back(field);
    }
  }
  one.problem.shape = rest;
  return one.key() + one.fill;
}

/// Each paddable field alone, and all of them together.
std::vector<FieldNames> ways_to_pad(const Problem& problem) {
  const FieldNames all = names_of(problem.op->paddable_fields(problem.shape), &PaddableField::name);
  auto ways = mapped<FieldNames>(all, [&](const std::string& name) { return FieldNames{name}; });
  if (all.size() > 1) {
    ways.push_back(all);
  }
  return ways;
}

/// Among cases that differ only in `fields`, sets each against the fastest of the larger ones.
void find_among(const Run& run, std::vector<std::size_t> positions, const FieldNames& fields,
                std::map<std::size_t, PaddingGain>& gains) {
  const auto timing = [&](std::size_t position) { return *run.results[position]->timing; };
  const auto shape = [&](std::size_t position) { return run.cases[position].problem.shape; };
  std::ranges::sort(positions, std::greater(),
                    [&](std::size_t position) { return run.cases[position].problem.flops(); });
  std::size_t fastest = positions.front();
  for (const std::size_t position : positions) {
    const double gain = timing(position).median_us / timing(fastest).median_us;
    const auto fits_in_fastest = [&](const std::string& field) {
      return shape(position).at(field) <= shape(fastest).at(field);
    };
    if (gain <= 1) {
      fastest = position;
    } else if (gain >= least_gain && timing(position).low_us > timing(fastest).high_us &&
               shape(position) != shape(fastest) && std::ranges::all_of(fields, fits_in_fastest) &&
               (!gains.contains(position) || gain > gains[position].gain)) {
      gains[position] = {position, fastest, gain};
    }
  }
}

}  // namespace

std::vector<PaddingGain> find_padding_gains(const Run& run) {
  std::map<std::pair<FieldNames, std::string>, std::vector<std::size_t>> alike;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    // One round says nothing of how far a time strays.
    if (const Result* const result = run.trusted(position);
        result != nullptr && result->rounds.size() > 1) {
      for (const FieldNames& fields : ways_to_pad(run.cases[position].problem)) {
        alike[{fields, key_without(run.cases[position], fields)}].push_back(position);
      }
    }
  }
  std::map<std::size_t, PaddingGain> by_case;
  for (const auto& [shared, positions] : alike) {
    find_among(run, positions, shared.first, by_case);
  }
  const auto found = std::views::values(by_case);
  std::vector<PaddingGain> gains(found.begin(), found.end());
  std::ranges::stable_sort(gains, std::greater(), &PaddingGain::gain);
  return gains;
}

}  // namespace opscope
