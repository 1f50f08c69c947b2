#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/app/self_test/self_test.h"
#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"

namespace opscope {
namespace {

int test_device(const Arguments& arguments, SelfTestRequest request) {
  if (!arguments.history.empty()) {
    throw InputError("self-test keeps its history in its archive, and takes no --db");
  }
  chosen_encoding(arguments);  // A wrong format is refused now, and not after minutes.
  request.archive = request.archive.empty() ? usual_archive_name() : request.archive.string();
  if (std::error_code unread; std::filesystem::exists(request.archive, unread)) {
    throw InputError(request.archive.string() + " is there already, so remove it or name another");
  }
  request.python = lasting_program(request.python, "");
  const TerminalRun terminal;
  std::string current;
  const auto tell = [&](const SelfTestReport& report) {
    for (const StepReport& step : report.steps) {
      if (step.name == report.current) {
        say(fmt::format("{:>4.0f} s  {}: {}", report.seconds, step.name, step.title));
      } else if (step.name == current) {
        say(fmt::format("        {}: {}", name_of(step.verdict), shortened(step.finding, 120)));
      }
    }
    current = report.current;
  };
  const SelfTestReport report = run_self_test(request, tell, terminal.stop_token());
  print(arguments, report, verdicts_text, encode_self_test);
  if (!report.device.usable()) {
    std::ranges::for_each(report.steps.front().details, say);
  }
  say(fmt::format("All of it is in {}.", request.archive.string()));
  if (report.has_failed()) {
    return exit_failed;
  }
  return terminal.stop_token().stop_requested() ? exit_stopped : exit_ok;
}

}  // namespace

void add_self_test_command(CLI::App& app, Commands& commands) {
  const auto own = std::make_shared<SelfTestRequest>();
  CLI::App& command = commands.add(
      app, "self-test", "Test a GPU within a few minutes, and pack all findings into one archive",
      [&commands, own] { return test_device(commands.arguments, *own); });
  command.add_option("DEVICE,--device", own->device,
                     "cuda:N, or cpu to rehearse (default: the first GPU)");
  command
      .add_option("--minutes", own->minutes,
                  fmt::format("The most that it takes (default {})", default_self_test_minutes))
      ->type_name("N");
  command.add_option("--step", own->steps, "Only these steps, such as tiles,s16")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  command
      .add_option("--python", own->python,
                  "The interpreter that has PyTorch and Triton (default: python3)")
      ->type_name("PROGRAM");
  command
      .add_option("-o,--output", own->archive,
                  "The archive (default: opscope-self-test-DATE-TIME.tar.gz)")
      ->type_name("FILE");
}

}  // namespace opscope
