#include "engine/backends/device.h"

#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/base/units.h"
#include "engine/problem/operator.h"
#include "kernels/cpu/fill.h"

namespace opscope {

Coverage covering(const std::vector<std::string>& ops, const std::vector<Dtype>& dtypes) {
  Coverage coverage;
  for (const std::string& op : ops) {
    coverage[op] = dtypes;
  }
  return coverage;
}

bool ImplementationInfo::knows(const Problem& problem) const {
  return coverage.contains(problem.op->name());
}

bool ImplementationInfo::covers(const Problem& problem) const {
  const auto found = coverage.find(problem.op->name());
  return found != coverage.end() && (requantizes || !problem.requantized) &&
         (found->second.empty() || contains(found->second, problem.dtype));
}

void ImplementationInfo::require(const Problem& problem) const {
  if (!covers(problem)) {
    throw Unsupported(name + " has no " + problem.dtype_label() + ' ' +
                      std::string(problem.op->name()));
  }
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

Tensor draw_on_host(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec) {
  Tensor tensor(spec);
  tensor.set_step(cpu::fill(distribution, seed, spec.dtype, tensor.data(), spec.size()));
  return tensor;
}

std::unique_ptr<Kernel> Device::plan_algorithm(const Problem& /*problem*/, std::string_view impl,
                                               const std::string& /*algorithm*/) {
  throw Unsupported(std::string(impl) + " has no choice of algorithms");
}

Tensor Device::draw(const Distribution& distribution, std::uint64_t seed, const TensorSpec& spec) {
  return draw_on_host(distribution, seed, spec);
}

void Device::warm_up(double seconds) {
  for (const Stopwatch watch; watch.seconds() < seconds && pace_probe_us();) {
  }
}

}  // namespace opscope
