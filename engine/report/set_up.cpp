#include "engine/report/set_up.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/document/prose.h"
#include "engine/model/operator.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string fact_or_nothing(const std::map<std::string, std::string>& facts,
                            const std::string& name) {
  return facts.contains(name) ? facts.at(name) : "";
}

/// "onednn" for "onednn-unfused".
std::string library_of(const RunInfo& info, const std::string& impl) {
  return info.settings.device.plug_ins.find(impl) != nullptr ? impl
                                                             : impl.substr(0, impl.find('-'));
}

/// An older history has only the machine's record.
std::string version_of(const RunInfo& info, const std::string& impl) {
  const std::string library = library_of(info, impl);
  const std::string version = fact_or_nothing(info.versions, impl);
  const bool is_ours = library == "simd" || library == "cuda";
  return version.empty() ? fact_or_nothing(info.machine, is_ours ? "opscope" : library) : version;
}

std::string library_with_version(const RunInfo& info, const std::string& impl) {
  static const std::map<std::string, std::string> titles{
      {"onednn", "oneDNN"}, {"cudnn", "cuDNN"},  {"cublas", "cuBLASLt"},
      {"simd", "opscope"},  {"cuda", "opscope"}, {"torch", "PyTorch"}};
  const PlugIn* const plug_in = info.settings.device.plug_ins.find(impl);
  if (plug_in != nullptr && plug_in->runs_references()) {
    return fact_or_nothing(info.machine, runtime_fact(impl));
  }
  const std::string library = library_of(info, impl);
  return std::string(trim((titles.contains(library) ? titles.at(library) : library) + ' ' +
                          version_of(info, impl)));
}

/// Empty if no case has a batch.
std::string batches_text(const Run& run) {
  constexpr std::size_t most_listed = 4;
  std::set<std::int64_t> batches;
  for (const Case& one : run.cases) {
    if (const std::optional<std::int64_t> batch = one.batch()) {
      batches.insert(*batch);
    }
  }
  if (batches.empty()) {
    return "";
  }
  if (batches.size() > most_listed) {
    return fmt::format("batches {} to {}", *batches.begin(), *batches.rbegin());
  }
  return fmt::format("batch{} {}", batches.size() > 1 ? "es" : "", fmt::join(batches, ", "));
}

}  // namespace

std::string chart_caption(const Run& run) {
  std::vector<std::string> impls;
  for (const Case& one : run.cases) {
    add_once(impls, one.impl);
  }
  std::vector<std::string> libraries;
  for (const std::string& impl : impls) {
    add_once(libraries, library_with_version(run.info, impl));
  }
  VariantLabels labels = variant_labels(run.cases);
  std::vector<std::string> common = split(labels.common, ' ');
  std::erase_if(common, [&](const std::string& word) { return contains(impls, word); });
  labels.common = join(common, " ");
  std::vector<std::string> parts{device_label(run.info), batches_text(run), join(libraries),
                                 labels.plain_common()};
  std::erase(parts, "");
  return join(parts, " · ");
}

std::string dtypes_and_batches(const Run& run) {
  std::vector<std::string> dtypes;
  for (const Case& one : run.cases) {
    add_once(dtypes, one.problem.dtype_label());
  }
  const std::string batches = batches_text(run);
  return join(dtypes) + (batches.empty() ? "" : " · " + batches);
}

std::string run_subject(const Run& run) {
  const std::vector<std::string>& presets = run.info.presets;
  if (presets.empty()) {
    std::vector<std::string> ops;
    for (const Case& one : run.cases) {
      add_once(ops, one.problem.op->name);
    }
    return run.cases.size() == 1 ? run.cases[0].name : listed(ops, 2);
  }
  const auto built_in = std::ranges::find(builtin_presets(), presets[0], &Preset::name);
  return (built_in == builtin_presets().end() ? presets[0] : built_in->title) +
         (presets.size() > 1 ? " and " + counted(presets.size() - 1, "more preset") : "");
}

CaseSetUp set_up_of(const Run& run, std::size_t position) {
  const Shard* const shard = shard_of(run, position);
  const MachineRecord& machine = shard != nullptr ? shard->machine : run.info.machine;
  const std::string& impl = run.cases[position].impl;
  // A user's kernel is compiled for the CPU, which our own kernels' instruction set describes.
  const char* const cpu_fact = library_of(run.info, impl) == "onednn" ? "isa" : "simd";
  return {fact_or_nothing(machine, "host"),
          fact_or_nothing(machine, run.info.device == "cpu" ? cpu_fact : "compute_capability"),
          version_of(run.info, impl)};
}

}  // namespace opscope
