#include "engine/app/self_test/visit.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/app/recorder.h"
#include "engine/base/names.h"
#include "engine/model/labels.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope::self_test {
namespace {

bool is_plain(std::string_view algorithm) {
  return algorithm.starts_with("plain");
}

}  // namespace

std::string Trial::model_dtype() const {
  return either(contains(visit_.device.dtypes, Dtype::bf16) ? "bf16" : "f16", "f32");
}

Device& Trial::device() {
  if (!device_) {
    device_ = open_in_workers(visit_.device, {}, stop_);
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
      std::erase_if(names, is_plain);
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
  const RunRequest request{info, expanded(run.cases_on(info), algorithms), run.settings, run.label,
                           run.history};
  if (!has_plug_ins) {
    device();
  }
  const RecordedRun recorded = has_plug_ins
                                   ? record_run(request, {}, stop_)
                                   : record_run(*session_on(device_, run.settings, stop_), request);
  note(fmt::format("Run {}: {}: {}", recorded.run.info.id, options, status_counts(recorded.run)));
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

bool Trial::has_given_up_tensor_cores(const Case& one, const Result& result) {
  return one.impl == own() && one.variant.algorithm.empty() && is_plain(result.algorithm) &&
         !stop_.stop_requested() && device().algorithms(one.problem, one.impl).size() > 1;
}

void Trial::judge(const Run& run, const DeviceInfo& info) {
  constexpr std::size_t most_remarks = 30;
  std::map<std::string, std::string> remarks;  // By their opening words, with a first example.
  const auto remark = [&](const std::string& text, const Case& one) {
    remarks.try_emplace(one.impl + text.substr(0, std::min(text.find(':'), std::size_t{30})),
                        text + " (" + one.key() + ')');
  };
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (!run.results[i]) {
      continue;
    }
    Case one = run.cases[i];
    const Result& result = *run.results[i];
    if (is_failure(result.verdict.status)) {
      fail({one, result.verdict, info, run.info.settings});
    } else if (!is_valid(result.verdict.status)) {
      remark(fmt::format("{}, {}", name_of(result.verdict.status), result.verdict.reason), one);
    } else if (has_given_up_tensor_cores(one, result)) {
      one.variant.algorithm = device().algorithms(one.problem, one.impl).front();
      fail({one, {Status::wrong, join(result.warnings, "; ")}, info, run.info.settings});
    } else {
      ++passed_;
    }
    for (const std::string& warning : result.warnings) {
      remark(warning, one);
    }
  }
  for (std::size_t count = 0; const auto& [opening, text] : remarks) {
    if (++count <= most_remarks) {
      note("  Among them: " + text);
    }
  }
}

void Trial::fail(Failure failure) {
  conclude(StepVerdict::failed,
           fmt::format("{} is {}: {}", failure.failed.key(),
                       failure.verdict.status == Status::wrong ? "wrong" : "an error",
                       failure.verdict.reason));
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
  conclude(holds ? StepVerdict::passed : StepVerdict::missed, finding);
}

void Trial::note(const std::string& line) {
  constexpr std::size_t most_lines = 400;
  if (report_.details.size() < most_lines) {
    report_.details.push_back(shortened(line, 2000));
  }
}

void Trial::end() {
  if (stop_.stop_requested()) {
    conclude(StepVerdict::cut_short,
             report_.verdict == StepVerdict::passed
                 ? report_.finding
                 : counted(passed_, "case") + " had passed when the time was up");
  } else if (report_.verdict == StepVerdict::not_reached) {
    conclude(passed_ > 0 ? StepVerdict::passed : StepVerdict::failed,
             passed_ > 0 ? counted(passed_, "case") + " passed the check" : "no case could run");
  }
}

}  // namespace opscope::self_test
