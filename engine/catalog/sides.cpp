#include "engine/catalog/sides.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/catalog/selected_networks.h"
#include "engine/model/operator.h"
#include "engine/ops/quantize/quantize.h"

namespace opscope {
namespace {

Selection with_choices(Selection selection, const Choices& own) {
  for (const auto list :
       {&Choices::dtypes, &Choices::out_dtypes, &Choices::layouts, &Choices::impls}) {
    if (!(own.*list).empty()) {
      selection.choices.*list = own.*list;
    }
  }
  // What is given for both sides may be meant for the other's s8.
  if (!own.dtypes.empty() && !contains(names_of(own.dtypes, canonical_dtype_name), "s8")) {
    selection.quantizes = false;
    selection.choices.out_dtypes = own.out_dtypes;
  }
  return selection;
}

/// The same for two cases that may meet. They can differ only in what a side has chosen, and in the
/// implementation, which may follow from that.
std::string meeting_key(const Case& one, const Sides<Choices>& own) {
  const auto is_chosen = [&](auto list) {
    return !(own[0].*list).empty() || !(own[1].*list).empty();
  };
  const bool types_differ = is_chosen(&Choices::dtypes) || is_chosen(&Choices::out_dtypes);
  const Problem& problem = one.problem;
  return fmt::format("{}\n{}\n{} {} {} {} {}", one.preset, one.name, problem.op->name,
                     problem.full_shape().key(), one.variant.key(),
                     types_differ ? "" : problem.dtype_label(),
                     is_chosen(&Choices::layouts) ? "" : name_of(problem.layout));
}

/// Higher for the more similar.
std::array<bool, 4> likeness(const Case& one, const Case& other) {
  return {one.problem.types.input == other.problem.types.input,
          one.problem.types.output == other.problem.types.output,
          one.problem.layout == other.problem.layout, one.impl == other.impl};
}

/// Where B's kernel lacks an op of A's, it gets that case all the same, and is seen to refuse it.
void add_dropped(Sides<std::vector<Case>>& cases, const Sides<DeviceInfo>& devices) {
  std::vector<std::string> kernels;
  for (const Case& one : cases[1]) {
    if (devices[1].implementation(one.impl).is_users) {
      add_once(kernels, one.impl);
    }
  }
  for (Case one : kernels.empty() ? std::vector<Case>() : cases[0]) {
    const std::vector<std::string> heirs =
        contains(kernels, one.impl) ? std::vector{one.impl} : kernels;
    const auto has_it = [&](const std::string& name) {
      return devices[1].implementation(name).knows(one.problem);
    };
    if (devices[0].implementation(one.impl).is_users && std::ranges::none_of(heirs, has_it)) {
      one.impl = heirs.front();
      cases[1].push_back(one);
    }
  }
}

/// A side in s8 needs the time of its quantizing even if the other has none. So that one runs it
/// too.
void share_quantizing(Sides<std::vector<Case>>& cases, const Sides<DeviceInfo>& devices) {
  const auto quantizes = [](const Case& one) {
    return one.origin.network && one.problem.op == &quantize_int8();
  };
  const std::size_t side = std::ranges::any_of(cases[0], quantizes) ? 0 : 1;
  if (devices[0].id != devices[1].id || std::ranges::any_of(cases[1 - side], quantizes)) {
    return;
  }
  for (const Case& one : cases[side]) {
    if (quantizes(one) && !devices[side].implementation(one.impl).is_plug_in) {
      cases[1 - side].emplace_back(one).origin.is_aside = true;
    }
  }
}

}  // namespace

MatchedCases select_sides(const Selection& selection, const Sides<Choices>& own,
                          const Sides<DeviceInfo>& devices) {
  Sides<std::vector<Case>> cases;
  std::map<std::string, Sides<std::vector<std::size_t>>> layers;
  for (std::size_t side = 0; side < cases.size(); ++side) {
    const Selection chosen = with_choices(selection, own[side]);
    cases[side] =
        in_context(selection.presets.empty() && selection.shapes.empty() ? "" : side_title(side),
                   [&] { return select_cases(chosen, devices[side]); });
  }
  add_dropped(cases, devices);
  share_quantizing(cases, devices);
  for (std::size_t side = 0; side < cases.size(); ++side) {
    for (std::size_t i = 0; i < cases[side].size(); ++i) {
      layers[meeting_key(cases[side][i], own)][side].push_back(i);
    }
  }
  MatchedCases matched;
  std::set<Sides<std::size_t>> pairs;
  for (const auto& [key, positions] : layers) {
    if (positions[0].empty() || positions[1].empty()) {
      matched.left_out += positions[0].size() + positions[1].size();
      continue;
    }
    const auto opponent = [&, &all = positions](std::size_t side, std::size_t position) {
      return *std::ranges::max_element(all[1 - side], {}, [&](std::size_t other) {
        return likeness(cases[side][position], cases[1 - side][other]);
      });
    };
    std::set<std::size_t> met;
    for (const std::size_t a : positions[0]) {
      pairs.insert({a, *met.insert(opponent(0, a)).first});
    }
    for (const std::size_t b : positions[1]) {
      if (!met.contains(b)) {
        pairs.insert({opponent(1, b), b});
      }
    }
  }
  if (pairs.empty()) {
    throw InputError("the two sides have no layer in common");
  }
  for (const auto& [a, b] : pairs) {
    matched.cases[0].push_back(cases[0][a]);
    matched.cases[1].push_back(cases[1][b]);
  }
  mark_as_part(matched.cases[0], cases[0]);
  mark_as_part(matched.cases[1], cases[1]);
  return matched;
}

}  // namespace opscope
