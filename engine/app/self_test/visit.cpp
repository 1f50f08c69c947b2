#include "engine/app/self_test/visit.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/app/recorder.h"
#include "engine/base/names.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/workers/worker_device.h"
#include "engine/wording/labels.h"

namespace opscope::self_test {

std::string Trial::model_dtype() const {
  return either(contains(visit_.device.dtypes, Dtype::bf16) ? "bf16" : "f16", "f32");
}

Device& Trial::device(const DeviceOptions& options) {
  if (!device_) {
    device_ = open_in_workers(visit_.device, options, stop_);
  }
  return *device_;
}

RunOptions Trial::parsed(const std::string& options) const {
  RunOptions run{.device = visit_.device.id,
                 .label = "self-test " + report_.name,
                 .history = visit_.history()};
  run.settings.device.plug_ins.python = visit_.python;
  CLI::App app;
  add_selection_options(app, run);
  add_device_option(app, run);
  add_settings_options(app, run);
  app.parse(options);
  run.include_plug_ins();
  return run;
}

std::vector<Case> Trial::expanded(const std::vector<Case>& cases, Algorithms algorithms) {
  std::vector<Case> all;
  for (Case one : cases) {
    std::vector<std::string> names;
    if (algorithms != Algorithms::chosen && one.impl == own()) {
      names = device().algorithms(one.problem, one.impl);
    }
    if (algorithms == Algorithms::each_tuned) {
      std::erase_if(names, [](const std::string& name) { return name.starts_with("plain"); });
    }
    for (const std::string& name : names.empty() ? std::vector<std::string>{""} : names) {
      one.variant.algorithm = name;
      all.push_back(one);
    }
  }
  return all;
}

Run Trial::measure(const std::string& options, Algorithms algorithms) {
  if (stop_.stop_requested()) {
    throw Stopped();
  }
  const RunOptions run = parsed(options);
  const bool has_plug_ins = !run.settings.device.plug_ins.files.empty();
  const DeviceInfo info =
      has_plug_ins ? find_device("", run.device, run.settings.device, stop_) : visit_.device;
  if (!has_plug_ins) {
    device(run.settings.device);
  }
  const RunRequest request{info, expanded(run.cases_on(info), algorithms), run.settings, run.label,
                           run.history};
  RecordingObserver observer;
  std::size_t position = 0;
  observer.on_progress = [&](const Progress& now) { position = now.position; };
  const RecordedRun recorded =
      has_plug_ins ? record_run(request, observer, stop_)
                   : record_run(*session_on(device_, run.settings, stop_), request, observer);
  note(
      fmt::format("Run {}: {}, of {}", recorded.run.info.id, status_counts(recorded.run), options));
  if (stop_.stop_requested()) {
    note("It was ended during " + recorded.run.cases.at(position).key());
  }
  if (const std::string trouble = recorded.save_error + recorded.interruption; !trouble.empty()) {
    conclude(StepVerdict::failed, trouble);
  }
  return recorded.run;
}

Run Trial::check(const std::string& options, Algorithms algorithms) {
  Run run = measure(options, algorithms);
  const bool has_failed = run.info.failures > 0 && !run.info.settings.device.plug_ins.files.empty();
  judge(run, has_failed ? find_device("", run.info.device, run.info.settings.device, stop_)
                        : visit_.device);
  return run;
}

std::optional<Failure> Trial::lost_candidate(Case one, const Result& result) {
  const auto warning =
      std::ranges::find(result.warnings, Warning::Kind::failed_algorithm, &Warning::kind);
  if (one.impl != own() || warning == result.warnings.end() || stop_.stop_requested()) {
    return std::nullopt;
  }
  const std::vector<std::string> words = split(join(split(warning->algorithm, ','), " "), ' ');
  for (const std::string& name : device().algorithms(one.problem, one.impl)) {
    one.variant.algorithm = contains(words, name) ? name : one.variant.algorithm;
  }
  return Failure{one, {Status::wrong, warning->text()}};
}

void Trial::judge(const Run& run, const DeviceInfo& info) {
  constexpr std::size_t most_remarks = 30;
  std::map<std::string, std::string> remarks;  // By implementation and topic, with a first example.
  const auto remark = [&](const std::string& topic, const std::string& text, const Case& one) {
    remarks.try_emplace(one.impl + topic, text + " (" + one.key() + ')');
  };
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (!run.results[i]) {
      continue;
    }
    const Case& one = run.cases[i];
    const Result& result = *run.results[i];
    if (is_failure(result.verdict.status)) {
      fail({one, result.verdict, info, run.info.settings});
    } else if (!is_valid(result.verdict.status)) {
      // A reason is free text, often a library's, so those that open alike count as one.
      const std::string text =
          fmt::format("{}, {}", name_of(result.verdict.status), result.verdict.reason);
      remark(text.substr(0, std::min(text.find(':'), std::size_t{30})), text, one);
    } else if (const std::optional<Failure> lost = lost_candidate(one, result)) {
      fail({lost->failed, lost->verdict, info, run.info.settings});
    } else {
      ++passed_;
    }
    for (const Warning& warning : result.warnings) {
      remark(warning.title, warning.text(), one);
    }
  }
  for (std::size_t count = 0; const auto& [topic, text] : remarks) {
    if (++count <= most_remarks) {
      note("  Among them: " + text);
    }
  }
}

void Trial::fail(Failure failure) {
  ++failed_;
  conclude(StepVerdict::failed, fmt::format("{}: {} ({})", name_of(failure.verdict.status),
                                            failure.verdict.reason, failure.failed.key()));
  visit_.failures.push_back(std::move(failure));
}

void Trial::conclude(StepVerdict verdict, const std::string& finding) {
  note(fmt::format("{}: {}", name_of(verdict), finding));
  if (verdict > report_.verdict) {
    report_.verdict = verdict;
    report_.finding = finding;
  }
}

void Trial::expect(bool holds, const std::string& finding) {
  conclude(holds || is_rehearsal() ? StepVerdict::passed : StepVerdict::missed, finding);
}

void Trial::note(const std::string& line) {
  constexpr std::size_t most_lines = 400;
  if (report_.details.size() < most_lines) {
    report_.details.push_back(shortened(line, 2000));
  }
}

void Trial::end() {
  if (failed_ > 0) {
    report_.finding = fmt::format("{} of {} failed, first {}", failed_,
                                  counted(failed_ + passed_, "case"), report_.finding);
  } else if (stop_.stop_requested()) {
    conclude(StepVerdict::cut_short,
             report_.verdict == StepVerdict::passed
                 ? report_.finding
                 : counted(passed_, "case") + " had passed when it was ended");
  } else if (report_.verdict == StepVerdict::not_reached) {
    conclude(passed_ > 0 ? StepVerdict::passed : StepVerdict::failed,
             passed_ > 0 ? counted(passed_, "case") + " passed the check" : "no case could run");
  }
}

}  // namespace opscope::self_test
