#include "engine/supervisor/workers/plug_in_listing.h"

#include <fmt/format.h>

#include <regex>

#include "engine/base/names.h"
#include "engine/ops/table.h"
#include "engine/supervisor/workers/kernel_build.h"
#include "engine/supervisor/workers/worker.h"
#include "engine/supervisor/workers/worker_messages.h"

namespace opscope {
namespace {

Offer offer_of(const PlugIn& plug_in, const std::string& built, const DeviceOptions& options,
               const std::stop_token& stop) {
  try {
    return Worker(options, plug_in_backend(plug_in.name), stop)
        .call(plug_in_request("offer", plug_in, built),
              std::max(options.timeout_s, Worker::plug_in_patience_s));
  } catch (const WorkerDied& death) {
    throw InputError(fmt::format("{} did not load: {}",
                                 plug_in.is_torch() ? plug_in.name : plug_in.path, death.what()));
  }
}

/// Whether one letter was added, dropped or changed.
bool is_one_letter_off(std::string_view one, std::string_view other) {
  const auto same = std::ranges::mismatch(one, other).in1 - one.begin();
  one.remove_prefix(same);
  other.remove_prefix(same);
  const auto rest = [](std::string_view text) { return text.substr(text.empty() ? 0 : 1); };
  return one != other && (rest(one) == other || one == rest(other) || rest(one) == rest(other));
}

/// A step with a misspelt name would never be called. Python's short names may well be helpers'.
void refuse_misspelt_steps(const PlugIn& plug_in) {
  constexpr std::size_t longest_line = 200;
  constexpr std::size_t shortest_python_name = 10;
  const std::regex step(R"(^(def |OPSCOPE_(?:KERNEL|PREPARE|RELEASE) *\( *)([a-z]\w*))");
  std::vector<std::string> names;
  for (const std::string& line : split(plug_in.source, '\n')) {
    const std::string start = line.substr(0, longest_line);
    if (std::smatch parts; std::regex_search(start, parts, step) &&
                           (parts[1] != "def " || parts.str(2).size() >= shortest_python_name)) {
      names.push_back(parts[2]);
    }
  }
  const std::vector<std::string> ops = names_of(all_operators(), &Operator::name);
  for (const std::string& name : names) {
    const std::string prefix = name.starts_with("prepare_") ? "prepare_" : "";
    const std::string own = name.substr(prefix.size());
    for (const std::string& op : contains(ops, own) ? std::vector<std::string>() : ops) {
      const bool is_helper = plug_in.language() == Language::python && contains(names, prefix + op);
      if (is_one_letter_off(own, op) && !is_helper) {
        throw InputError(fmt::format("{}: {} would never be called; did you mean {}{}?",
                                     plug_in.path, name, prefix, op));
      }
    }
  }
}

void add_plug_in(std::vector<DeviceInfo>& devices, const PlugIn& plug_in,
                 const DeviceOptions& options, const std::stop_token& stop) {
  for (const DeviceInfo& device : devices) {
    if (contains(names_of(device.implementations, &ImplementationInfo::name), plug_in.name)) {
      throw InputError(plug_in.path + " has the name of a built-in implementation, so rename it");
    }
  }
  refuse_misspelt_steps(plug_in);
  const bool is_python = plug_in.language() == Language::python;
  const BuiltKernel built =
      is_python ? BuiltKernel() : build_kernel(plug_in, options, devices, stop);
  const Offer offer = offer_of(plug_in, built.library, options, stop);
  if (offer.coverage.empty()) {
    throw InputError(fmt::format("{} has no {} with the name of an op; choose from {}",
                                 plug_in.path, is_python ? "function" : "OPSCOPE_KERNEL",
                                 join(names_of(all_operators(), &Operator::name))));
  }
  for (DeviceInfo& device : devices) {
    if (device.usable() && (device.id == "cpu" ? offer.for_cpu : offer.for_cuda)) {
      device.implementations.push_back(
          {.name = plug_in.name,
           .coverage = offer.coverage,
           .backend = plug_in_backend(plug_in.name),
           .version = plug_in.is_torch() ? offer.version : plug_in.hash,
           .is_plug_in = true,
           .built = built.library});
      device.record[runtime_fact(plug_in.name)] = is_python ? offer.runtime : built.runtime;
      if (!plug_in.is_torch()) {
        device.record[kernel_fact(plug_in.name)] = plug_in.hash;
      }
    }
  }
}

}  // namespace

void add_plug_ins(std::vector<DeviceInfo>& devices, const DeviceOptions& options,
                  const std::stop_token& stop) {
  for (const PlugIn& plug_in : options.plug_ins.files) {
    add_plug_in(devices, plug_in, options, stop);
  }
}

}  // namespace opscope
