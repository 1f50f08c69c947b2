#include "engine/report/results/details.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/sweeps.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/model/operator.h"
#include "engine/model/set_up/fill.h"
#include "engine/report/cells.h"
#include "engine/report/results/error_report.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string compared_elements(const Check& check) {
  return check.kind == "full" ? fmt::format("All {} elements", check.elements)
                              : fmt::format("{} sampled elements", check.elements);
}

std::string describe_status(const Verdict& verdict) {
  return std::string(name_of(verdict.status)) +
         (verdict.reason.empty() ? "" : ": " + verdict.reason);
}

std::string describe_check(const Check& check) {
  return fmt::format("{}{} against the reference, relative error {:.2g}{}{}",
                     compared_elements(check),
                     check.kind == "sampled+rows" ? " and whole rows" : "", check.error,
                     check.kind == "sampled+projected" ? "; all others by random projection" : "",
                     check.seed != 0 ? fmt::format("; check seed {}", check.seed) : "");
}

std::string describe_samples(const Result& result) {
  const auto precise = std::ranges::count(result.rounds, "precision", &Round::stop);
  const std::int64_t launches = result.rounds.back().launches;
  const std::string waits =
      result.waited_share < 0.005
          ? ""
          : fmt::format(". Samples that waited for {} took {:.0f}% of the time",
                        result.is_from_gpu() ? "the GPU" : "a CPU", 100 * result.waited_share);
  return fmt::format("{} in {}{}{}. Rounds that stopped once precise: {}; at their limit: {}{}",
                     result.timing->samples, counted(result.rounds.size(), "round"),
                     result.provisional ? " so far" : "",
                     launches > 1 ? fmt::format(", of {} launches each", launches) : "", precise,
                     std::ssize(result.rounds) - precise, waits);
}

void add_result_details(const Run& run, std::size_t position, std::vector<Detail>& out) {
  const Problem& problem = run.cases[position].problem;
  const Result& result = *run.results[position];
  const auto& [status, reason, check, errors] = result.verdict;
  out.push_back({"Status", describe_status(result.verdict)});
  if (errors) {
    out.push_back({"Where", describe_errors(*errors) + '\n' + join(errors->examples, "\n")});
  }
  if (const std::optional<Timing>& timing = result.timing) {
    out.push_back({"Time", fmt::format("{} median; {} across rounds",
                                       format_time(timing->median_us), format_interval(*timing))});
  }
  if (const std::optional<Timing>& timing = result.timing; timing && problem.has_cost()) {
    out.push_back(
        {"Rate",
         fmt::format("{} GFLOP/s, {} GB/s", format_number(gflops(problem, timing->median_us)),
                     format_number(gbytes_per_second(problem, timing->median_us)))});
  }
  if (const std::optional<RoofPosition> roof = roof_position(run.info, problem, result)) {
    out.push_back({"Roofline", fmt::format("{} of the measured limit; bound by {}",
                                           format_share(*roof), roof->bound)});
  }
  for (const auto& [name, value] : result.metrics) {
    out.push_back({metric_title(name), format_metric(name, value)});
  }
  for (const Warning& warning : warnings_of(run, position)) {
    out.push_back({"Warning", warning.text()});
  }
  if (const std::optional<Clocks> clocks = result.clocks()) {
    out.push_back({"GPU, at worst", clocks->describe()});
  }
  if (!check.kind.empty()) {
    out.push_back({"Check", describe_check(check)});
  }
  if (result.timing && !result.rounds.empty()) {
    out.push_back({"Samples", describe_samples(result)});
  }
  if (!result.algorithm.empty()) {
    out.push_back({"Algorithm", fmt::format("{}; workspace {}", result.algorithm,
                                            format_bytes(result.workspace_bytes))});
    out.push_back({"Input data",
                   fmt::format("{}, seed {}, {} cache", result.fill, result.seed, result.cache)});
  }
}

}  // namespace

std::vector<Detail> case_details(const Run& run, std::size_t position) {
  const Case& one = run.cases.at(position);
  const Problem& problem = one.problem;
  std::vector<Detail> details{{"Case", plain_words(case_label(one))}};
  if (run.results.at(position)) {
    add_result_details(run, position, details);
  } else {
    details.push_back({"Status", "not measured"});
  }
  if (const Shard* const shard = shard_of(run, position);
      shard != nullptr && shard->machine.contains("host")) {
    details.push_back(
        {"Shard", fmt::format("{}, on {}", shard->number, shard->machine.at("host"))});
  }
  std::vector<TensorSpec> tensors = problem.inputs();
  std::ranges::copy(problem.outputs(), std::back_inserter(tensors));
  const auto shapes = names_of(tensors, [](const TensorSpec& tensor) {
    return fmt::format("{} {}", tensor.name, fmt::join(tensor.dims, "×"));
  });
  details.push_back({"Tensors", problem.has_cost()
                                    ? join(shapes) + "; " + format_bytes(problem.bytes())
                                    : "unknown"});
  return details;
}

std::vector<Detail> case_outline(const Run& run, std::size_t position) {
  std::vector<Detail> details{{"Case", plain_words(case_label(run.cases.at(position)))}};
  const std::optional<Result>& result = run.results.at(position);
  if (!result) {
    return details;
  }
  const Verdict& verdict = result->verdict;
  if (verdict.status != Status::ok) {
    details.push_back({"Status", describe_status(verdict)});
  }
  if (verdict.errors) {
    details.push_back({"Where", describe_errors(*verdict.errors)});
  }
  if (const std::vector<Warning> warnings = warnings_of(run, position); !warnings.empty()) {
    details.push_back({"Warnings", join(names_of(warnings, &Warning::title))});
  }
  if (result->timing && !verdict.check.kind.empty()) {
    details.push_back({"Check", fmt::format("{}, error {:.2g}", compared_elements(verdict.check),
                                            verdict.check.error)});
  }
  if (result->timing) {
    details.push_back({"Samples", fmt::format("{} in {}", result->timing->samples,
                                              counted(result->rounds.size(), "round"))});
  }
  if (!result->algorithm.empty()) {
    details.push_back({"Algorithm", result->algorithm});
  }
  return details;
}

std::vector<KeyFigure> case_figures(const Run& run, std::size_t position) {
  const Problem& problem = run.cases.at(position).problem;
  const Result* const result = run.timed(position);
  if (result == nullptr) {
    return {{std::string(run.status_at(position)), "", run.failed(position)}};
  }
  const Timing& timing = *result->timing;
  const bool knows_noise = timing.samples > 1 && !result->disturbed;
  std::vector<KeyFigure> figures{
      {format_time(timing.median_us),
       marked(knows_noise ? "±" + format_percent(noise(timing)) : "", *result)}};
  if (problem.has_cost()) {
    const RateUnit unit = rate_unit_for(run, std::array{position});
    figures.push_back({format_number(unit.of(problem, timing.median_us)), std::string(unit.name)});
  }
  if (const std::optional<RoofPosition> roof = roof_position(run.info, problem, *result)) {
    figures.push_back({format_share(*roof), "of the " + roof->bound + " limit"});
  }
  return figures;
}

std::vector<Detail> set_up_details(const Run& run) {
  const RunInfo& info = run.info;
  std::vector<Detail> details{
      {"State", fmt::format("{}: {}", state_label(info), status_counts(run))},
      {"Started", local_time(info.started_at)},
      {"Device", device_label(info)},
      {"Time per case", fmt::format("up to {} s", info.settings.max_time_s)}};
  if (!info.commit.empty()) {
    details.push_back({"Commit", info.commit});
  }
  if (!info.settings.device.onednn.empty()) {
    details.push_back({"oneDNN's folder", info.settings.device.onednn});
  }
  for (const auto& [name, value] : info.settings.device.environment) {
    details.push_back({"Environment", fmt::format("{}={}", name, value)});
  }
  for (const PlugIn* file : info.settings.device.plug_ins.user_files()) {
    details.push_back({"File of " + file->name, file->path});
  }
  for (const TunedParameter& parameter : info.settings.device.plug_ins.tuning) {
    details.push_back({"Tuned", parameter.text()});
  }
  if (!info.notes.empty()) {
    details.insert(details.begin(), {"Notes", info.notes});
  }
  return details;
}

std::vector<Detail> machine_details(const RunInfo& info) {
  std::vector<Detail> details;
  if (const std::string ceilings = describe_ceilings(info.ceilings, "\n"); !ceilings.empty()) {
    details.push_back({"Measured ceilings", ceilings});
  }
  for (const auto& [name, value] : info.machine) {
    details.push_back({fact_title(name), value});
  }
  return details;
}

std::string repeat_command(const Run& run, std::span<const std::size_t> positions) {
  // A kernel of the user's has to be named.
  const std::size_t position = std::ranges::max(positions, {}, [&](std::size_t own) {
    return run.info.settings.device.plug_ins.find(run.cases[own].impl) != nullptr;
  });
  const Case& one = run.cases.at(position);
  const RunSettings& settings = run.info.settings;
  const RunSettings standard;
  std::string command = "opscope run";
  for (const std::size_t own : positions) {
    command += " --shape " + shell_word(run.cases[own].key());
  }
  const auto add = [&](std::string_view flag, const auto& value, const auto& usual) {
    command +=
        value == usual ? "" : fmt::format(" --{} {}", flag, shell_word(fmt::to_string(value)));
  };
  add("device", run.info.device, "");
  add("host", run.info.host, "");
  add("threads", settings.device.threads, 0);
  add("isa", settings.device.isa, "");
  add("onednn", settings.device.onednn, "");
  for (const auto& [name, value] : settings.device.environment) {
    command += " --env " + (is_concealed(value) ? fmt::format("{0}=\"${0}\"", shell_word(name))
                                                : shell_word(fmt::format("{}={}", name, value)));
  }
  if (const PlugIns& plug_ins = settings.device.plug_ins; plug_ins.find(one.impl)) {
    add("kernel", plug_ins.find(one.impl)->path, "");
    for (const PlugIn& definition : plug_ins.definitions) {
      add("define", definition.name == one.problem.op->name ? definition.path : "", "");
    }
    for (const TunedParameter& parameter :
         tuning_named_in(*plug_ins.find(one.impl), plug_ins.tuning)) {
      add("tune", parameter.text(), "");
    }
    add("python", plug_ins.python, "");
    command += plug_ins.flags.empty() ? "" : " --kernel-flags=" + shell_word(plug_ins.flags);
  }
  if (run.failed(position)) {
    add("check-seed", run.results[position]->verdict.check.seed, 0);
  }
  add("timeout", settings.device.timeout_s, 0);
  add("fill", fill_name(one, settings), default_fill().name);
  add("cache", settings.cache, standard.cache);
  add("seed", settings.seed, standard.seed);
  add("max-time", settings.max_time_s, standard.max_time_s);
  // A GPU's default depends on the card.
  if (const std::int64_t limit = settings.device.workspace_limit;
      run.info.device != "cpu" || limit != standard.device.workspace_limit) {
    add("workspace-limit",
        limit % gibibyte == 0 ? fmt::format("{}GiB", limit / gibibyte) : std::to_string(limit), "");
  }
  return command;
}

}  // namespace opscope
