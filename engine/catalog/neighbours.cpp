#include "engine/catalog/neighbours.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/catalog/studies.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// Vector units and tensor cores work in blocks of these sizes.
constexpr std::array<std::int64_t, 4> block_sizes{8, 16, 32, 64};

using Problems = std::vector<Problem>;

/// Adds the problem with these fields and this dtype, if there is such a one.
void add_changed(const Problem& problem, Fields changes, Dtype dtype, Problems& problems) {
  if (dtype != problem.types.input) {
    changes["shift"] = "";
  }
  try {
    problems.push_back(with_fields(problem, std::move(changes), dtype));
  } catch (const InputError&) {
    return;  // Such as features that no longer fill whole blocks of weights.
  }
}

/// Each size alone and all together, up to whole blocks. Where all are whole, one block more shows
/// whether the size itself is unlucky.
void add_padded(const Problem& problem, Problems& problems) {
  const std::vector<PaddableField> paddable = problem.op->paddable_fields(problem.shape);
  const std::size_t before = problems.size();
  for (const std::int64_t block : block_sizes) {
    Fields all;
    for (const PaddableField& field : paddable) {
      const std::int64_t size = problem.shape.at(field.name);
      const std::int64_t padded = (size + block - 1) / block * block;
      if (padded > size && padded <= std::max(2 * size, block_sizes[1])) {
        all[field.name] = std::to_string(padded);
        add_changed(problem, {{field.name, all[field.name]}}, problem.types.input, problems);
      }
    }
    if (all.size() > 1) {
      add_changed(problem, all, problem.types.input, problems);
    }
  }
  for (const PaddableField& field :
       problems.size() == before ? paddable : std::vector<PaddableField>()) {
    const std::int64_t more = problem.shape.at(field.name) + block_sizes[2];
    add_changed(problem, {{field.name, std::to_string(more)}}, problem.types.input, problems);
  }
}

Problems problems_near(const Problem& problem, const DeviceInfo& device) {
  Problems problems;
  add_padded(problem, problems);
  for (const Layout layout : {Layout::native, Layout::nchw, Layout::nhwc}) {
    if (problem.op->has_layout) {
      problems.emplace_back(problem).layout = layout;
    }
  }
  for (const Dtype dtype : problem.op->dtypes) {
    if (contains(device.dtypes, dtype)) {
      add_changed(problem, {}, dtype, problems);
    }
  }
  return problems;
}

/// The layer's own if that takes the problem, else the first library that does. Null if none does.
const ImplementationInfo* taker_of(const Problem& problem, const Case& layer,
                                   const DeviceInfo& device) {
  const ImplementationInfo& own = device.implementation(layer.impl);
  if (own.covers(problem)) {
    return &own;
  }
  const auto other = std::ranges::find_if(
      device.implementations,
      [&](const ImplementationInfo& impl) { return !impl.is_plug_in && impl.covers(problem); });
  return other == device.implementations.end() ? nullptr : &*other;
}

}  // namespace

std::vector<Case> with_neighbours(const std::vector<Case>& cases, const DeviceInfo& device) {
  constexpr std::size_t most_layers = 100;
  if (cases.size() > most_layers) {
    throw InputError(
        fmt::format("the neighbours of up to {} cases can be tried at once, and {} are selected",
                    most_layers, cases.size()));
  }
  std::vector<Case> all;
  for (Case layer : cases) {
    layer.variant.algorithm.clear();
    layer.origin = {.batch = layer.origin.batch,
                    .layer = layer.key(),
                    .swept = {{std::string(neighbour_axis), 0}}};
    all.push_back(layer);
    std::vector<std::string> keys{layer.problem.key()};
    for (const Problem& problem : problems_near(layer.problem, device)) {
      const ImplementationInfo* const taker = taker_of(problem, layer, device);
      if (taker != nullptr && !contains(keys, problem.key())) {
        Case& neighbour = all.emplace_back(layer);
        neighbour.problem = problem;
        neighbour.impl = taker->name;
        neighbour.name += ", " + difference_from(layer, neighbour);
        neighbour.origin.swept[0].second = std::ssize(keys);
        keys.push_back(problem.key());
      }
    }
  }
  return all;
}

std::string difference_from(const Case& layer, const Case& neighbour) {
  const Problem& before = layer.problem;
  const Problem& after = neighbour.problem;
  if (after.types.input != before.types.input) {
    return std::string(name_of(after.types.input));
  }
  if (after.layout != before.layout) {
    return after.layout == Layout::native ? "library's layout" : std::string(name_of(after.layout));
  }
  std::vector<std::string> sizes;
  for (const auto& [name, noun] : before.op->paddable_fields(before.shape)) {
    if (after.shape.at(name) != before.shape.at(name)) {
      sizes.push_back(fmt::format("{} {}", after.shape.at(name), noun));
    }
  }
  return join(sizes, " and ");
}

}  // namespace opscope
