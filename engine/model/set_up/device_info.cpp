#include "engine/model/set_up/device_info.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"

namespace opscope {

namespace {

bool takes_weights(const ImplementationInfo& impl, const Problem& problem) {
  const WeightType* const type = problem.types.weights;
  return type ? impl.is_plug_in || contains(impl.weight_types, type->name) : !impl.needs_blocks;
}

}  // namespace

Coverage covering(const std::vector<std::string>& ops, const std::vector<Dtype>& dtypes) {
  Coverage coverage;
  for (const std::string& op : ops) {
    coverage[op] = dtypes;
  }
  return coverage;
}

std::vector<std::string> ImplementationInfo::combinations(const Problem& problem) const {
  const auto found = tuning.find(problem.op->name);
  return combinations_of(found == tuning.end() ? Tuning() : found->second);
}

bool ImplementationInfo::knows(const Problem& problem) const {
  return coverage.contains(problem.op->name);
}

bool ImplementationInfo::covers(const Problem& problem) const {
  const auto found = coverage.find(problem.op->name);
  return found != coverage.end() && (requantizes || !problem.types.output) &&
         takes_weights(*this, problem) &&
         (found->second.empty() || contains(found->second, problem.types.input));
}

void ImplementationInfo::require(const Problem& problem) const {
  if (covers(problem)) {
    return;
  }
  if (knows(problem) && !takes_weights(*this, problem)) {
    if (!problem.types.weights) {
      throw Unsupported(name + " takes only weights in blocks; try weights=q4_0");
    }
    throw Unsupported(
        problem.has_block_weights() && weight_types.empty()
            ? name + " takes no weights in blocks"
            : fmt::format("{} takes no {} weights", name, problem.types.weights->name));
  }
  std::string reason =
      fmt::format("{} has no {} {}", name, problem.dtype_label(), problem.op->name);
  if (is_plug_in && knows(problem) && !problem.types.output) {
    const auto dtype_name = [](Dtype dtype) { return name_of(dtype); };
    reason +=
        "; try --dtype " + join(names_of(coverage.find(problem.op->name)->second, dtype_name), ",");
  }
  throw Unsupported(reason);
}

const ImplementationInfo& DeviceInfo::implementation(std::string_view wanted) const {
  return find_named(implementations, wanted, id + " implementation", &ImplementationInfo::name);
}

void DeviceOptions::require_workspace(std::int64_t bytes) const {
  if (bytes > workspace_limit) {
    throw Unsupported("it needs a workspace of " + format_bytes(bytes) + ", and the limit is " +
                      format_bytes(workspace_limit));
  }
}

const DeviceInfo& default_device(std::span<const DeviceInfo> devices) {
  const auto plug_ins = [](const DeviceInfo& device) {
    const auto own = [&](const ImplementationInfo& impl) {
      return impl.is_users || impl.name == torch_plug_in;
    };
    return std::ranges::count_if(device.implementations, own);
  };
  const auto gpu = std::find_if(devices.begin() + 1, devices.end(), [&](const DeviceInfo& device) {
    return device.usable() && plug_ins(device) >= plug_ins(devices.front());
  });
  return gpu == devices.end() ? devices.front() : *gpu;
}

void require_plug_ins(const DeviceInfo& device, const PlugIns& plug_ins) {
  for (const PlugIn& file : plug_ins.files) {
    // A kernel on a GPU can be checked against a reference that runs only on the CPU.
    if (!contains(names_of(device.implementations, &ImplementationInfo::name), file.name) &&
        !file.runs_references()) {
      throw InputError(fmt::format(
          "{} does not run on {}: {}", file.is_shipped() ? file.name : file.path, device.id,
          device.id == "cpu" ? "it needs a GPU, and `opscope devices` lists those"
                             : "it is for the CPU, or its PyTorch has no CUDA"));
    }
  }
}

const DeviceInfo& pick_device(std::span<const DeviceInfo> devices, std::string_view id) {
  const std::string wanted = to_lower(id);
  const DeviceInfo& usual = default_device(devices);
  if (wanted.empty() || (wanted == "cuda" && usual.id != "cpu")) {
    return usual;
  }
  const bool means_first_gpu =
      devices.size() > 1 &&
      (wanted == "cuda" || (wanted.starts_with("cuda:") && devices[1].id == "cuda"));
  const DeviceInfo& device =
      means_first_gpu ? devices[1] : find_named(devices, id, "device", &DeviceInfo::id);
  if (!device.usable()) {
    throw InputError(fmt::format("device {} is unavailable: {}. `opscope devices` says what to do",
                                 wanted, device.unavailable));
  }
  return device;
}

}  // namespace opscope
