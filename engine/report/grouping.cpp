#include <fmt/format.h>

#include <map>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/report/contents.h"

namespace opscope {
namespace {

/// " (short)", with which the name of a preset's tagged layer ends. Or nothing.
std::string tag_suffix(const Case& one) {
  const std::size_t start = one.name.rfind(" (");
  return !one.preset.empty() && one.name.ends_with(')') && start != std::string::npos
             ? one.name.substr(start)
             : "";
}

std::string key_without_batch(const Problem& problem) {
  std::string key(problem.op->family);
  for (const ShapeField& field : problem.full_shape().fields) {
    if (field.name != problem.op->batch_field) {
      key.append(",").append(field.text());
    }
  }
  return key;
}

/// A layer at all its batches is called by the words that all its names have. Where they start
/// differently, as a maximum and an average do, the family of its ops comes first.
std::vector<std::string> layer_names(RowCases cases) {
  const std::vector<std::string> keys =
      names_of(cases, [](const Case* one) { return key_without_batch(one->problem); });
  std::map<std::string, std::pair<const Case*, std::vector<std::string>>> layers;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::vector<std::string> words = split(cases[i]->name, ' ');
    auto& [first, shared] = layers.try_emplace(keys[i], cases[i], words).first->second;
    std::erase_if(shared, [&](const std::string& word) { return !contains(words, word); });
  }
  // A single word may be that of other layers too.
  return names_of(keys, [&](const std::string& key) {
    const auto& [first, shared] = layers.at(key);
    if (shared.size() < 2) {
      return first->name;
    }
    const bool has_its_start = first->name.starts_with(shared.front());
    return (has_its_start ? "" : std::string(first->problem.op->family) + ' ') + join(shared, " ");
  });
}

std::string group_name(const Case& one, Grouping grouping) {
  switch (grouping) {
    case Grouping::kind:
      return one.problem.op->kind(one.problem.shape) + tag_suffix(one);
    case Grouping::op:
      return one.problem.op->name;
    case Grouping::batch:
      return one.batch() ? fmt::format("batch {}", *one.batch()) : "no batch";
    default:
      if (one.origin.network) {
        return one.origin.network->name;
      }
      return one.preset.empty() ? "typed shapes" : one.preset;
  }
}

}  // namespace

std::vector<std::string> CaseRows::groups(Grouping grouping) const {
  return grouping == Grouping::layer
             ? layer_names(cases_)
             : names_of(cases_, [&](const Case* one) { return group_name(*one, grouping); });
}

}  // namespace opscope
