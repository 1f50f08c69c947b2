// What the options come to once they are parsed: a device, its cases, and the files behind them.

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "engine/app/options.h"
#include "engine/base/names.h"
#include "engine/catalog/example_shapes.h"
#include "engine/history/history.h"
#include "engine/import/shape_log.h"
#include "engine/model/operator.h"
#include "engine/protocol/channel.h"
#include "engine/report/listings/device_notes.h"
#include "engine/supervisor/machines.h"

namespace opscope {

bool is_attended() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

bool user_agrees(const std::string& question, const std::stop_token& stop) {
  if (!is_attended()) {
    return false;
  }
  std::cerr << printable(question) << " [y/N] ";
  try {
    return to_lower(trim(*Channel(STDIN_FILENO, STDERR_FILENO, stop).read_line())).starts_with('y');
  } catch (const ChannelClosed&) {
    return false;
  }
}

std::string lasting_path(const std::string& path, const std::string& host) {
  const bool is_here = host.empty() && !path.empty() && !path.starts_with("~/");
  return is_here ? std::filesystem::absolute(path).string() : path;
}

std::string lasting_program(const std::string& program, const std::string& host) {
  return program.find('/') == std::string::npos ? program : lasting_path(program, host);
}

std::filesystem::path RunOptions::history_path() const {
  return history.empty() ? default_history_path() : std::filesystem::path(history);
}

std::vector<DeviceInfo> RunOptions::survey_devices(bool only_cpu,
                                                   const std::stop_token& stop) const {
  const auto survey = [&] {
    return only_cpu ? std::vector{find_device(host, "cpu", settings.device, stop)}
                    : list_devices(host, settings.device, stop);
  };
  try {
    return survey();
  } catch (const NotDeployed&) {
    if (!deploys &&
        !user_agrees(host + " lacks this version of opscope. Copy it into your cache there?",
                     stop)) {
      throw;
    }
  }
  std::cerr << "Copying opscope to " << host << "…\n";
  deploy(host, stop);
  return survey();
}

DeviceInfo RunOptions::choose_device(const std::stop_token& stop) const {
  return choose_among(survey_devices(to_lower(device) == "cpu", stop));
}

DeviceInfo RunOptions::choose_among(const std::vector<DeviceInfo>& devices) const {
  if (const std::string note = fallback_note(devices); device.empty() && !note.empty()) {
    std::cerr << note << '\n';
  }
  const DeviceInfo& chosen = pick_device(devices, device);
  require_plug_ins(chosen, settings.device.plug_ins);
  if (!settings.baseline_impl.empty()) {
    in_context("--baseline-impl", [&] { chosen.implementation(settings.baseline_impl); });
  }
  return chosen;
}

void RunOptions::include_plug_ins() {
  PlugIns& plug_ins = settings.device.plug_ins;
  std::vector<std::string>& impls = selection.choices.impls;
  impls = names_of(impls, to_lower);
  const std::vector<std::string> own = plug_ins.user_kernel_names();
  if (!impls.empty() && std::ranges::find_first_of(impls, own) == impls.end()) {
    impls.insert(impls.end(), own.begin(), own.end());
  }
  if (!impls.empty() && !settings.baseline_impl.empty()) {
    add_once(impls, settings.baseline_impl);
  }
  if (!plug_ins.definitions.empty() && contains(impls, compiled_plug_in)) {
    add_once(impls, std::string(reference_plug_in));
  }
  plug_ins.add_shipped(impls);
  plug_ins.add_shipped({&settings.baseline_impl, 1});
  for (std::string shape : selection.shapes) {
    RE2::GlobalReplace(&shape, ",? *impl *=", ",");
    plug_ins.add_shipped(split(shape, ','));
  }
}

Selection RunOptions::selection_on(const DeviceInfo& chosen) const {
  Selection whole = selection;
  if (whole.presets.empty() && whole.shapes.empty()) {
    whole.shapes = shapes_for_plug_ins(chosen);
  }
  return whole;
}

std::vector<Case> RunOptions::cases_on(const DeviceInfo& chosen) const {
  std::vector<Case> cases = select_cases(selection_on(chosen), chosen);
  const std::vector<std::string> own = settings.device.plug_ins.user_kernel_names();
  const auto is_own = [&](const Case& one) { return contains(own, one.impl); };
  if (!own.empty() && std::ranges::none_of(cases, is_own)) {
    const std::vector<std::string> ops = names_of(chosen.implementation(own.front()).coverage,
                                                  [](const auto& entry) { return entry.first; });
    throw InputError(fmt::format("the selection has no case for the kernel {}, which has {}",
                                 own.front(), join(ops)));
  }
  const auto is_defined = [](const Case& one) { return one.problem.op->is_defined(); };
  if (!chosen.defined.empty() && std::ranges::none_of(cases, is_defined)) {
    throw InputError("the selection has no case of your op " + chosen.defined.front()->name);
  }
  return cases;
}

std::vector<std::string> RunOptions::read_shape_files() {
  std::vector<std::string> left_out;
  std::vector<std::string> names;
  for (const std::string& file : std::exchange(shape_files, {})) {
    for (const std::string& name :
         dimensions.empty() ? std::vector<std::string>() : dynamic_dimensions(file, true)) {
      add_once(names, name);
    }
    const auto preset = std::make_shared<const Preset>(read_shape_file(file, dimensions));
    selection.presets.push_back({file, {}, preset});
    if (!preset->left_out.empty()) {
      left_out.push_back((file == "-" ? "standard input" : file) + ": " +
                         join(preset->left_out, "; "));
    }
  }
  for (const std::string& shape : selection.shapes) {
    const std::string context = "shape " + in_quotes(shape);
    const auto read = [&] { return read_shape_log(shape, "").left_out; };
    if (const std::vector<std::string> own =
            is_pasted_log(shape) ? in_context(context, read) : std::vector<std::string>();
        !own.empty()) {
      left_out.push_back(context + ": " + join(own, "; "));
    }
  }
  for (const auto& [name, size] : dimensions) {
    if (!contains(names, name)) {
      throw InputError(fmt::format("--dim {}: no model has that dimension{}", in_quotes(name),
                                   names.empty() ? "" : "; choose from " + join(names)));
    }
  }
  return left_out;
}

}  // namespace opscope
