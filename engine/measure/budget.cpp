#include "engine/measure/budget.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/errors.h"
#include "engine/base/host_limits.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "kernels/reference/tally.h"

namespace opscope {
namespace {

/// For the program itself, its workers, their libraries, their generated code and the reference's
/// lists.
constexpr std::int64_t program_bytes = 96 * mebibyte;
constexpr std::int64_t max_default_budget = 4 * gibibyte;

std::int64_t host_check_bytes(const Problem& problem) {
  const TensorSpec output = problem.first_output();
  std::int64_t bytes = program_bytes + problem.output_bytes();
  if (problem.op->is_defined()) {
    // Its worker, with copies in float64 and the makings of each element's tolerance.
    constexpr std::int64_t interpreter_bytes = 400 * mebibyte;
    const std::int64_t to_f32 = size_of(Dtype::f32) / size_of(problem.types.input);
    return bytes + interpreter_bytes + to_f32 * (6 * problem.bytes() + 20 * problem.output_bytes());
  }
  if (problem.op->is_light) {
    // A second output, and what the inputs are derived from.
    return bytes + 2 * problem.bytes();
  }
  // A projection keeps 12 bytes per element of one image or filter.
  const auto projection = [](const TensorSpec& tensor) {
    return 12 * (tensor.size() / tensor.dims[0]);
  };
  bytes += projection(output) + (output.dtype == Dtype::s16 ? output.bytes() : 0);
  for (const TensorSpec& input : problem.inputs()) {
    const std::int64_t copies =
        is_integer(problem.types.input) ? 2 : 1;  // One to model a known loss.
    bytes += copies * input.bytes() + projection(input);
  }
  return bytes;
}

/// The canonical tensors, a second output, and the projection's sums. The host gets at most the
/// windows of a pooling's samples.
Footprint device_check_footprint(const Problem& problem) {
  const std::int64_t folded = 2 * problem.op->sum_sizes(problem).folded * sizeof(reference::Tally);
  const std::int64_t windows = problem.op->is_light ? problem.bytes() : 0;
  return {program_bytes + windows, problem.bytes() + problem.output_bytes() + folded};
}

/// The least that any kernel for the problem can hold.
Footprint minimum_footprint(const Problem& problem, const DeviceInfo& device) {
  return device.memory_bytes > 0 ? Footprint{.device = problem.bytes()}
                                 : Footprint{.host = problem.bytes()};
}

/// Making its weights, and two passes or more in each round.
double whole_model_seconds(const WholeModel& model, std::span<const Case> cases,
                           const DeviceInfo& device, const RunSettings& settings) {
  constexpr double weights_per_second = 100e6;
  std::set<std::string> seen;
  double pass_s = 0;
  for (const Case& one : cases) {
    if (one.origin.network && one.origin.network->name == model.network &&
        one.problem.op->pass == 0 && seen.insert(one.place()).second) {
      pass_s += static_cast<double>(one.count) * expected_times(one, device, settings).launch_s;
    }
  }
  return (model.phase ? model.phase->plain_weights / weights_per_second : 0) +
         std::max(settings.max_time_s, 1.0) + 2 * rounds_per_case * pass_s;
}

/// Each Python process imports its packages, once to list its ops and once to run them.
double python_seconds(const PlugIns& plug_ins) {
  constexpr double start_s = 3;
  const auto count = std::ranges::count(plug_ins.files, Language::python, &PlugIn::language);
  return start_s * static_cast<double>(count + (plug_ins.definitions.empty() ? 0 : 1));
}

/// Two checks and a few visits for each combination.
double search_seconds(const Case& one, const DeviceInfo& device, const RunSettings& settings) {
  const auto impl = std::ranges::find(device.implementations, one.impl, &ImplementationInfo::name);
  if (settings.device.plug_ins.tuning.empty() || impl == device.implementations.end() ||
      !one.variant.algorithm.empty()) {
    return 0;
  }
  const CaseTimes times = expected_times(one, device, settings);
  return static_cast<double>(impl->combinations(one.problem).size()) *
         (0.06 * settings.max_time_s + 0.1 * times.checks_s + 8 * times.launch_s);
}

}  // namespace

MemoryBudget memory_budget(const RunSettings& settings, std::int64_t device_memory,
                           std::int64_t host_memory) {
  const Footprint usable{(host_memory > 0 ? host_memory : available_host_memory()) / 10 * 9,
                         device_memory / 10 * 9};
  if (settings.memory_budget > 0) {
    const Footprint asked{std::min(settings.memory_budget, usable.host), usable.device};
    return {asked, asked};
  }
  return {{std::min(usable.host / 2, max_default_budget), usable.device / 2}, usable};
}

Preparation plan_preparation(const Problem& problem, const Footprint& kernel, const Footprint& room,
                             bool is_plug_in) {
  if (kernel.device == 0) {
    return {Residence::host, {.host = host_check_bytes(problem)}};
  }
  // The rest is left for the workspaces of the algorithms that are yet to be tried.
  const Footprint spared{room.host, room.device / 4 * 3};
  if (const Footprint there = device_check_footprint(problem);
      !is_plug_in && problem.op->checks_on_device && (kernel + there).fits_in(spared)) {
    return {Residence::device, there};
  }
  // The host may also have to transpose each tensor on its way to the device.
  return {Residence::host, {.host = host_check_bytes(problem) + problem.bytes()}};
}

Footprint least_need(const Problem& problem, const DeviceInfo& device, const Footprint& room) {
  const Footprint kernel = minimum_footprint(problem, device);
  return kernel + plan_preparation(problem, kernel, room).footprint;
}

void require_room(const Footprint& need, const Footprint& room) {
  if (need.device > room.device) {
    throw OutOfMemory(fmt::format("it needs {} of device memory, and {} can be had",
                                  format_bytes(need.device), format_bytes(room.device)));
  }
  if (need.host > room.host) {
    throw OutOfMemory(fmt::format("it needs {} of memory, with its check, and {} can be had",
                                  format_bytes(need.host), format_bytes(room.host)));
  }
}

CaseTimes expected_times(const Case& one, const DeviceInfo& device, const RunSettings& settings) {
  const bool is_gpu = device.memory_bytes > 0;
  const int threads = one.variant.threads > 0 ? one.variant.threads : settings.device.threads;
  const double share =
      is_gpu || threads == 0
          ? 1
          : std::min(static_cast<double>(threads) / std::max(device.default_threads, 1), 1.0);
  const Problem& problem = one.problem;
  const auto bytes = static_cast<double>(problem.bytes());
  // About half of a check's work is shared among the threads.
  const double checked_bytes_per_second = is_gpu ? 20e9 : 0.5e9 * (1 + share) / 2;
  const double moved_bytes_per_second = is_gpu ? 1e12 : 10e9;
  // Planning it, checking it twice, and a few samples in each round, however small it is.
  constexpr double case_seconds = 0.02;
  // Weights in blocks take few bytes, and the check decodes them for each output that it compares.
  const double decoding_s = problem.has_block_weights() ? std::min(problem.flops(), 3e9) / 5e9 : 0;
  const double decoded = problem.has_block_weights() ? 4 : 1;
  // Most CPUs have to widen 16-bit floats, which a library may do slowly.
  const bool is_widened =
      !is_gpu && contains(std::array{Dtype::f16, Dtype::bf16}, problem.types.input);
  const double flops_per_second = share * device.nominal_flops / (is_widened ? 2 : 1);
  // A definition's reference runs six times for each of a dozen checks, always on the CPU.
  const double defined_s = problem.op->is_defined() ? bytes / 10e6 + problem.flops() / 1.5e9 : 0;
  return {case_seconds + decoding_s + defined_s + decoded * bytes / checked_bytes_per_second,
          problem.flops() / flops_per_second + bytes / moved_bytes_per_second};
}

double CaseTimes::seconds(const RunSettings& settings) const {
  constexpr double usual_share_of_budget = 0.95;
  constexpr double untimed_launches = 3;  // For the two checks, and to warm up.
  return checks_s + untimed_launches * launch_s +
         std::max(usual_share_of_budget * settings.max_time_s, rounds_per_slow_case * launch_s);
}

RunEstimate estimate_run(std::span<const Case> cases, const DeviceInfo& device,
                         const RunSettings& settings, std::span<const WholeModel> models) {
  const MemoryBudget budget =
      memory_budget(settings, device.memory_bytes, device.host_memory_bytes);
  constexpr double start_seconds = 2;  // To start the workers and to measure the ceilings.
  RunEstimate estimate{
      .seconds = cases.empty() ? 0 : start_seconds + python_seconds(settings.device.plug_ins)};
  std::set<std::string> seen;
  Footprint resident;
  for (const Case& one : cases) {
    const Footprint kernel = minimum_footprint(one.problem, device);
    const Footprint alone = least_need(one.problem, device, budget.single);
    if (!alone.fits_in(budget.single)) {
      ++estimate.too_big;
    } else if (seen.insert(one.key()).second) {
      resident = (resident + alone).fits_in(budget.shared) ? resident : Footprint{};
      const Footprint peak = resident + alone;
      estimate.peak_bytes =
          std::max(estimate.peak_bytes, device.memory_bytes > 0 ? peak.device : peak.host);
      resident = resident + kernel + case_overhead;
      estimate.seconds += expected_times(one, device, settings).seconds(settings) +
                          search_seconds(one, device, settings);
    }
  }
  constexpr double runtime_start_s = 3;
  estimate.seconds += models.empty() ? 0 : runtime_start_s;
  for (const WholeModel& model : models) {
    estimate.seconds += whole_model_seconds(model, cases, device, settings);
  }
  return estimate;
}

std::string describe(const RunEstimate& estimate, std::size_t cases) {
  std::string text =
      fmt::format("{}, about {}, peak memory about {}", counted(cases, "case"),
                  format_duration(estimate.seconds), format_bytes(estimate.peak_bytes));
  if (estimate.too_big > 0) {
    text += fmt::format("; {} will not fit in memory", estimate.too_big);
  }
  return text;
}

}  // namespace opscope
