#include "engine/wording/differences.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

MachineRecord facts_of(const Run& run) {
  const RunInfo& info = run.info;
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [name, value] : info.machine) {
    values[name] = {value};
  }
  for (const Shard& shard : info.shards) {
    for (const auto& [name, value] : shard.machine) {
      add_once(values[name], value);
    }
  }
  for (const std::optional<Result>& result : run.results) {
    if (result) {
      add_once(values["fill"], result->fill);
    }
  }
  MachineRecord facts{{"threads", std::to_string(info.settings.device.threads)},
                      {"cache", info.settings.cache},
                      {"seed", std::to_string(info.settings.seed)},
                      {"max_time_s", fmt::to_string(info.settings.max_time_s)},
                      {"workspace_limit", format_bytes(info.settings.device.workspace_limit)},
                      {"method", std::to_string(info.method)}};
  for (const auto& [name, value] : info.settings.device.environment) {
    facts['$' + name] = value;
  }
  if (const Tuning& tuning = info.settings.device.plug_ins.tuning; !tuning.empty()) {
    facts["tuning"] = join(names_of(tuning, &TunedParameter::text), " ");
  }
  for (auto& [name, all] : values) {
    std::ranges::sort(all);
    facts[name] = join(all);
  }
  return facts;
}

}  // namespace

std::string Difference::describe() const {
  if (const std::string kernel = kernel_fact("");
      name.starts_with(kernel) && !a.empty() && !b.empty()) {
    return name.substr(kernel.size()) + " was edited";
  }
  if (const std::string defined = definition_fact("");
      name.starts_with(defined) && !a.empty() && !b.empty()) {
    return name.substr(defined.size()) + " has another definition, and so is another op";
  }
  return fmt::format("{} {} → {}", name, a.empty() ? "none" : a, b.empty() ? "none" : b);
}

std::vector<Difference> differences_between(const MachineRecord& a, const MachineRecord& b) {
  std::map<std::string, Difference> all;
  for (const auto& [name, value] : a) {
    all[name].a = value;
  }
  for (const auto& [name, value] : b) {
    all[name].b = value;
  }
  std::vector<Difference> differences;
  for (const auto& [name, both] : all) {
    if (both.a != both.b) {
      differences.push_back({name, both.a, both.b});
    }
  }
  return differences;
}

std::vector<Difference> differences_between(const Run& a, const Run& b) {
  const MachineRecord of_a = facts_of(a);
  const MachineRecord of_b = facts_of(b);
  std::vector<Difference> differences = differences_between(of_a, of_b);
  // The cases show that only one side has a kernel. Its runtime is news if the other lacks it too.
  std::erase_if(differences, [&](const Difference& one) {
    const auto is_the_same = [&](const auto& fact) { return fact.second == one.a + one.b; };
    return (one.a.empty() || one.b.empty()) &&
           (one.name.starts_with(kernel_fact("")) ||
            (one.name.starts_with(runtime_fact("")) &&
             std::ranges::any_of(one.a.empty() ? of_a : of_b, is_the_same)));
  });
  return differences;
}

}  // namespace opscope
