#include "engine/supervisor/workers/plug_in_offers.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/ops/table.h"
#include "engine/protocol/worker_calls.h"
#include "engine/supervisor/definitions/defined_operator.h"
#include "engine/supervisor/workers/kernel_build.h"
#include "engine/supervisor/workers/worker.h"

namespace opscope {
namespace {

Tuning only_those_named(Tuning tuning, const std::vector<std::string>& names) {
  std::erase_if(tuning, [&](const TunedParameter& one) { return !contains(names, one.name); });
  return tuning;
}

void add_definitions(std::vector<DeviceInfo>& devices, const DeviceOptions& options,
                     const std::stop_token& stop) {
  const DefinitionLink link = link_to_definitions(options);
  const std::vector<DefinitionInfo> definitions = link({{"call", "load"}}, stop);
  const Operators defined = make_defined_operators(definitions, link);
  for (const auto& op : defined) {
    example_problem(*op);  // A mistake in it shows now, and PyTorch loads what it needs for shapes.
  }
  for (DeviceInfo& device : devices) {
    device.definitions = definitions;
    device.defined = defined;
    for (const DefinitionInfo& one : definitions) {
      device.record[definition_fact(one.name)] = one.hash;
    }
  }
}

void add_references(DeviceInfo& device, const std::string& name) {
  ImplementationInfo impl{.name = name, .backend = plug_in_backend(name), .is_plug_in = true};
  for (const DefinitionInfo& one : device.definitions) {
    if (device.usable() && (device.id == "cpu" || one.for_cuda)) {
      impl.coverage[one.name] = one.dtypes;
      impl.version = one.version;
      device.record[runtime_fact(name)] = one.runtime;
    }
  }
  if (!impl.coverage.empty()) {
    device.implementations.push_back(std::move(impl));
  }
}

Offer offer_of(const CodeToLoad& code, const DeviceOptions& options, const std::stop_token& stop) {
  const PlugIn& plug_in = code.plug_in;
  try {
    return Worker(options, plug_in_backend(plug_in.name), stop)
        .ask(worker_calls::AskOffer{code}, std::max(options.timeout_s, Worker::plug_in_patience_s));
  } catch (const WorkerDied& death) {
    throw InputError(fmt::format("{} did not load: {}",
                                 plug_in.is_shipped() ? plug_in.name : plug_in.path, death.what()));
  }
}

[[noreturn]] void refuse_without_ops(const PlugIn& plug_in, const Operators& defined) {
  if (looks_like_a_definition(plug_in.source)) {
    throw InputError(plug_in.path + " defines an op and is no kernel, so give it to --define");
  }
  throw InputError(fmt::format(
      "{} has no {} with the name of an op; choose from {}, or define your own with --define",
      plug_in.path, plug_in.language() == Language::python ? "function" : "OPSCOPE_KERNEL",
      join(names_of(operators_with(defined), &Operator::name))));
}

/// Returns the parameters that it takes.
std::vector<std::string> add_plug_in(std::vector<DeviceInfo>& devices, const PlugIn& plug_in,
                                     const DeviceOptions& options, const std::stop_token& stop) {
  for (const DeviceInfo& device : devices) {
    if (contains(names_of(device.implementations, &ImplementationInfo::name), plug_in.name)) {
      throw InputError(plug_in.path + " has the name of a built-in implementation, so rename it");
    }
  }
  const bool is_python = plug_in.language() == Language::python;
  const Tuning tuning = tuning_named_in(plug_in, options.plug_ins.tuning);
  const BuiltKernel built =
      is_python ? BuiltKernel() : build_kernel(plug_in, tuning, options, devices, stop);
  ImplementationInfo impl{.name = plug_in.name,
                          .backend = plug_in_backend(plug_in.name),
                          .is_plug_in = true,
                          .built = built.library,
                          .is_users = !plug_in.is_shipped(),
                          .libraries = built.libraries,
                          .compile_errors = built.compile_errors};
  const Offer offer = offer_of(code_to_load(plug_in, options.plug_ins, impl), options, stop);
  if (offer.coverage.empty()) {
    refuse_without_ops(plug_in, devices.front().defined);
  }
  impl.coverage = offer.coverage;
  impl.version = impl.is_users ? plug_in.hash : offer.version;
  impl.steps = offer.steps;
  std::vector<std::string> taken;
  for (const auto& [op, names] : offer.tuned) {
    impl.tuning[op] = only_those_named(tuning, names);
    taken.insert(taken.end(), names.begin(), names.end());
  }
  for (DeviceInfo& device : devices) {
    if (device.usable() && (device.id == "cpu" ? offer.for_cpu : offer.for_cuda)) {
      device.implementations.push_back(impl);
      device.record[runtime_fact(plug_in.name)] = is_python ? offer.runtime : built.runtime;
      if (impl.is_users) {
        device.record[kernel_fact(plug_in.name)] = plug_in.hash;
      }
    }
  }
  return taken;
}

}  // namespace

void add_plug_ins(std::vector<DeviceInfo>& devices, const DeviceOptions& options,
                  const std::stop_token& stop) {
  if (!options.plug_ins.definitions.empty()) {
    add_definitions(devices, options, stop);
  }
  std::vector<std::string> taken;
  for (const PlugIn& plug_in : options.plug_ins.files) {
    if (plug_in.runs_references()) {
      std::ranges::for_each(devices, [&](DeviceInfo& one) { add_references(one, plug_in.name); });
    } else {
      std::ranges::copy(add_plug_in(devices, plug_in, options, stop), std::back_inserter(taken));
    }
  }
  for (const TunedParameter& parameter : options.plug_ins.tuning) {
    if (!contains(taken, parameter.name)) {
      throw InputError(fmt::format(
          "no kernel of yours takes {}, so it cannot be tuned. A function in Python takes it as a "
          "keyword, ModelNew in its __init__, and a source in C, C++ or CUDA uses it as a macro",
          parameter.name));
    }
  }
}

CodeToLoad code_to_load(const PlugIn& plug_in, const PlugIns& all, const ImplementationInfo& impl) {
  return {
      plug_in.without_library(),
      impl.built,
      impl.libraries,
      plug_in.is_shipped() ? std::vector<std::string>() : names_of(all.definitions, &PlugIn::name),
      names_of(tuning_named_in(plug_in, all.tuning), &TunedParameter::name),
      plug_in.runs_references() ? all.definitions : std::vector<PlugIn>()};
}

}  // namespace opscope
