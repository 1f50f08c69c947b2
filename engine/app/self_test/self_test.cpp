#include "engine/app/self_test/self_test.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/app/self_test/deadline.h"
#include "engine/app/self_test/evidence.h"
#include "engine/app/self_test/programs.h"
#include "engine/app/self_test/steps.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/report/listings/device_notes.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/process/program_output.h"

namespace opscope {
namespace self_test {
namespace {

struct Step {
  const char* name;
  const char* title;
  double seconds;  ///< A little more than it needs on an H100. It gets at least this.
  void (*take)(Trial&);
};

/// The most informative come first, and the last takes whatever time is left.
constexpr std::array<Step, 21> all_steps{{
    {"libraries", "A small case for each library", 15, try_each_library},
    {"tiles", "Every tile of our kernels, on odd shapes", 15, try_each_tile},
    {"main-job", "llama3-8b and the five classic suites", 130, try_main_job},
    {"s16", "s16 beside f32, on Nervana's layers", 20, time_s16},
    {"decode", "Decoding beside a copy", 10, time_decoding},
    {"prefill", "Quantized prefill beside the library", 10, time_prefill},
    {"s8", "s8 beside the library, on MXNet's layers", 15, time_s8},
    {"bandwidth", "Memory-bound kernels beside a copy", 20, time_memory_bound},
    {"golden", "The golden cases", 45, try_golden_cases},
    {"cold", "Emptying the cache", 5, empty_the_cache},
    {"rival", "Another program on the device", 10, meet_another_program},
    {"energy", "Joules for each launch", 10, count_energy},
    {"compiled", "A plug-in in CUDA, or on the CPU in C", 10, try_compiled_plug_in},
    {"cheats", "Plug-ins that cheat", 10, try_cheating_plug_ins},
    {"repeat", "The same run twice", 10, repeat_a_run},
    {"triton", "A plug-in in Triton, beside PyTorch", 30, try_triton_plug_in},
    {"pytorch", "The targets' cases in a plain PyTorch script", 25, time_beside_pytorch},
    {"ab", "A/B comparisons with a known answer", 25, compare_sides},
    {"large", "Past 2³¹ elements, and a batch of 70,000", 5, try_largest_tensors},
    {"sanitizer", "Our kernels under compute-sanitizer", 45, try_under_sanitizer},
    {"presets", "The other presets and dtypes", 10, try_other_presets},
}};

/// For ending the workers and writing the archive.
constexpr double closing_s = 1.5;
/// With less left, no step is begun.
constexpr double least_step_s = 1;
/// Each has under a megabyte of evidence, and the history a few.
constexpr std::size_t most_failures_kept = 10;

class SelfTest {
 public:
  SelfTest(const SelfTestRequest& request,
           const std::function<void(const SelfTestReport&)>& on_change, const std::stop_token& stop)
      : request_(request),
        on_change_(on_change),
        stop_(stop),
        visit_{.python = request.python, .folder = scratch_.path() / "self-test"} {
    std::filesystem::create_directory(visit_.folder);
    const std::vector<std::string> wanted = names_of(request.steps, [](const std::string& name) {
      return find_named(all_steps, name, "step", &Step::name).name;
    });
    for (const Step& step : all_steps) {
      if (wanted.empty() || contains(wanted, step.name)) {
        steps_.push_back(&step);
        report_.steps.push_back({step.name, step.title});
      }
    }
  }

  SelfTestReport run() {
    const bool has_device = find_the_device();
    publish();
    for (std::size_t i = 0; has_device && i < steps_.size(); ++i) {
      take(i, fair_seconds(i));
    }
    // What time is left goes to the steps that had too little.
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const StepReport& step = report_.steps[i];
      if (step.verdict == StepVerdict::cut_short && seconds_left() > 1.5 * step.seconds) {
        take(i, seconds_left());
      }
    }
    return report_;
  }

 private:
  double seconds_left() const { return 60 * request_.minutes - closing_s - watch_.seconds(); }

  /// Its own guess, or its share of what is left if that is more. What a step does not use goes to
  /// the later ones.
  double fair_seconds(std::size_t i) const {
    double wanted = 0;
    for (const Step* step : std::span(steps_).subspan(i)) {
      wanted += step->seconds;
    }
    return steps_[i]->seconds * std::max(seconds_left() / wanted, 1.0);
  }

  bool find_the_device() {
    const Deadline deadline(seconds_left(), stop_);
    const std::vector<DeviceInfo> devices = list_devices("", {}, deadline.token());
    write_file(visit_.folder / "devices.json", encode_devices(devices, Encoding::json));
    report_.device = visit_.device = pick_device(devices, request_.device);
    if (!request_.device.empty() || visit_.device.id != "cpu" || !expects_gpu(devices)) {
      return true;
    }
    report_.device = devices.at(1);
    steps_.clear();
    report_.steps = {{"devices", "Finding the GPU", StepVerdict::failed, watch_.seconds(),
                      "no GPU is usable: " + report_.device.unavailable,
                      split(lacks_note(devices), '\n')}};
    return false;
  }

  void take(std::size_t i, double seconds) {
    if (seconds_left() < least_step_s || stop_.stop_requested()) {
      return;
    }
    // So the archive shows which step a machine has frozen in.
    StepReport& step =
        report_.steps[i] = {steps_[i]->name, steps_[i]->title, StepVerdict::cut_short, 0,
                            "it was under way when the archive was last written"};
    report_.current = step.name;
    publish();
    step = {step.name, step.title};
    const Stopwatch watch;
    const std::size_t known = visit_.failures.size();
    {
      const Deadline deadline(std::min(seconds, seconds_left()), stop_);
      Trial trial(visit_, step, deadline.token());
      try {
        steps_[i]->take(trial);
      } catch (const std::exception& error) {
        if (!deadline.token().stop_requested()) {
          trial.conclude(StepVerdict::failed, error.what());
        }
      }
      trial.end();
    }
    keep_evidence(std::span(visit_.failures).subspan(known), step);
    step.seconds = watch.seconds();
    report_.current.clear();
    publish();
  }

  /// For the first failure of each op in each implementation, since the rest are likely alike. The
  /// history has them all.
  void keep_evidence(std::span<const Failure> failures, StepReport& step) {
    for (const Failure& failure : failures) {
      const Case& one = failure.failed;
      if (explained_.size() < most_failures_kept &&
          explained_.insert(one.impl + '-' + one.problem.op->name).second) {
        const std::string folder = fmt::format("failures/{}-{}", one.impl, one.problem.op->name);
        gather_evidence(failure, visit_.folder / folder, std::clamp(seconds_left() / 20, 0.0, 60.0),
                        stop_);
        step.details.push_back("The evidence on " + one.key() + " is in " + folder);
      }
    }
  }

  void publish() {
    report_.seconds = watch_.seconds();
    write_file(visit_.folder / "verdicts.txt", verdicts_page(report_));
    write_file(visit_.folder / "verdicts.json", encode_self_test(report_, Encoding::json));
    const std::filesystem::path packed = scratch_.path() / "packed";
    const ProgramOutput tar = output_of({"tar", "-C", scratch_.path(), "--owner=0", "--group=0",
                                         "--exclude=*-lock*", "-czf", packed, "self-test"},
                                        {});
    if (tar.status != 0) {
      throw InputError("cannot pack the archive: " + tar.complaints);
    }
    write_file(request_.archive, read_file(packed, gibibyte));
    on_change_(report_);
  }

  Stopwatch watch_;
  const SelfTestRequest& request_;
  const std::function<void(const SelfTestReport&)>& on_change_;
  const std::stop_token& stop_;
  ScratchFolder scratch_;
  Visit visit_;
  std::vector<const Step*> steps_;
  SelfTestReport report_;
  std::set<std::string> explained_;
};

}  // namespace
}  // namespace self_test

std::string usual_archive_name() {
  return fmt::format("opscope-self-test-{:%Y%m%d-%H%M%S}.tar.gz",
                     fmt::localtime(std::time(nullptr)));
}

SelfTestReport run_self_test(const SelfTestRequest& request,
                             const std::function<void(const SelfTestReport&)>& on_change,
                             const std::stop_token& stop) {
  if (std::isnan(request.minutes) || request.minutes < least_self_test_minutes ||
      request.minutes > most_self_test_minutes) {
    throw InputError(fmt::format("--minutes must be from {} to {}, not {}", least_self_test_minutes,
                                 most_self_test_minutes, request.minutes));
  }
  if (const std::string name = request.archive.string();
      !name.ends_with(".tar.gz") && !name.ends_with(".tgz")) {
    throw InputError("the archive's name must end in .tar.gz, and " + in_quotes(name) +
                     " does not");
  }
  if (!request.python.empty() &&
      !self_test::succeeds({self_test::interpreter(request.python), "--version"}, stop)) {
    throw InputError("the Python " + request.python + " does not start");
  }
  return self_test::SelfTest(request, on_change, stop).run();
}

}  // namespace opscope
