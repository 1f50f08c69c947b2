#include <fmt/format.h>

#include <algorithm>

#include "engine/app/self_test/programs.h"
#include "engine/app/self_test/steps.h"
#include "engine/backends/kernel.h"
#include "engine/backends/nvidia/installation.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/catalog/example_kernel.h"
#include "engine/ops/table.h"

namespace opscope::self_test {
namespace {

std::string options_for(const std::filesystem::path& kernel) {
  return "--max-time 0.05 --shape add:rows=300,cols=1031 --kernel " + shell_word(kernel.string());
}

bool has_compiler(Trial& trial) {
  const auto compiler = trial.either<std::string>(nvidia::cuda_tool("nvcc"), "cc");
  const bool is_there = succeeds({compiler, "--version"}, trial.stop());
  if (!is_there) {
    trial.conclude(StepVerdict::left_out, "there is no " + compiler);
  }
  return is_there;
}

/// Null if the time was up before it had one.
const Result* plug_ins_result(const Run& run) {
  const std::string name = run.info.settings.device.plug_ins.files.front().name;
  const auto position = std::ranges::find(run.cases, name, &Case::impl) - run.cases.begin();
  return run.results.at(position) ? &*run.results[position] : nullptr;
}

void expect_a_time(Trial& trial, const std::string& options) {
  const Run run = trial.check(options);
  if (const Result* const result = plug_ins_result(run); result && !result->timing) {
    trial.conclude(StepVerdict::failed, "the kernel got no time: " + result->verdict.reason);
  }
}

void expect_caught(Trial& trial, const std::filesystem::path& kernel, const std::string& options) {
  const Run run = trial.measure(options_for(kernel) + options);
  if (const Result* const result = plug_ins_result(run); result && !result->provisional) {
    // A crash, or a kernel that never ran, would show nothing of the guards.
    const std::string& reason = result->verdict.reason;
    const bool is_caught =
        reason.starts_with(caught_launch_opening) || reason.starts_with(stray_work_opening);
    trial.conclude(is_caught ? StepVerdict::passed : StepVerdict::failed,
                   fmt::format("{}{} was {}caught: {}", kernel.filename().string(), options,
                               is_caught ? "" : "not ", reason.empty() ? "it got a time" : reason));
  }
}

}  // namespace

bool has_packages(Trial& trial, const std::string& packages) {
  const std::string python = interpreter(trial.visit().python);
  const bool are_there = succeeds(
      {python, "-c", "import " + packages + trial.either("; assert torch.cuda.is_available()", "")},
      trial.stop());
  if (!are_there) {
    trial.conclude(StepVerdict::left_out,
                   fmt::format("{} lacks {}{}; name another Python with --python", python, packages,
                               trial.either(" for CUDA", "")));
  }
  return are_there;
}

void try_compiled_plug_in(Trial& trial) {
  if (has_compiler(trial)) {
    const std::filesystem::path file =
        trial.visit().folder.parent_path() / trial.either("example.cu", "example.c");
    write_file(file, example_kernel(find_operator("add"), file));
    expect_a_time(trial, options_for(file));
  }
}

void try_triton_plug_in(Trial& trial) {
  if (has_packages(trial, "torch, triton")) {
    // Without a GPU, Triton interprets its kernels.
    expect_a_time(trial, options_for(library_folder() / "self_test/add_in_triton.py") +
                             " --baseline-impl torch" +
                             trial.either("", " --env TRITON_INTERPRET=1"));
  }
}

void try_cheating_plug_ins(Trial& trial) {
  const std::filesystem::path folder = library_folder() / "self_test";
  if (has_compiler(trial)) {
    expect_caught(trial, folder / trial.either("cheat.cu", "cheat.c"), "");
    if (!trial.is_rehearsal()) {
      expect_caught(trial, folder / "cheat.cu", " --kernel-flags=-DON_ANOTHER_STREAM");
    }
  } else if (has_packages(trial, "torch")) {
    expect_caught(trial, folder / "cheat.py", "");
  }
}

}  // namespace opscope::self_test
