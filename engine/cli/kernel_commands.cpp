#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/app/kernel_tools.h"
#include "engine/base/names.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/import/golden.h"
#include "engine/report/listings/listings.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

struct KernelArguments {
  std::string op;
  std::string file;
  std::vector<std::string> golden_files;
};

int write_example(const KernelArguments& own) {
  write_example_kernel(own.op, own.file);
  const bool is_defined = language_of(own.op).has_value();
  const std::string kernel = "--kernel " + shell_word(own.file);
  say(fmt::format("Wrote {}. To check it, and chart it beside {}:", own.file,
                  is_defined ? "the reference and its torch.compile" : "the libraries"));
  const std::string options =
      is_defined ? fmt::format("--define {} {} --impl compiled", shell_word(own.op), kernel)
                 : kernel;
  say("  opscope-gui " + options + " --run");
  say("Or in the terminal:");
  say("  opscope run " + options);
  return exit_ok;
}

int write_definition(const KernelArguments& own) {
  write_example_definition(own.file);
  say(fmt::format("Wrote {}. Put your sizes, inputs and reference in it. Then start a kernel:",
                  own.file));
  say(fmt::format("  opscope kernel new {} mine.py", shell_word(own.file)));
  return exit_ok;
}

int verify_command(const Arguments& arguments, const KernelArguments& own) {
  const PlugIns& plug_ins = arguments.settings.device.plug_ins;
  if (own.golden_files.empty() && plug_ins.files.empty()) {
    throw InputError("name golden files, or a kernel with --kernel");
  }
  const TerminalRun terminal;
  const std::stop_token stop = terminal.stop_token();
  const auto finish = [&](const std::vector<Verification>& rows) {
    const int status = print_verifications(arguments, rows);
    return status == exit_ok && stop.stop_requested() ? exit_stopped : status;
  };
  const DeviceInfo info = arguments.choose_device(stop);
  if (own.golden_files.empty()) {
    const auto tell = [](const std::string& step) { say("Trying " + step); };
    return finish(verify_plug_ins(info, arguments.settings, arguments.selection, stop, tell));
  }
  const std::unique_ptr<Device> device =
      open_in_workers(info, arguments.settings.device, stop, true);
  const std::vector<std::string>& asked = arguments.selection.choices.impls;
  const std::vector<std::string> impls =
      names_of(asked.empty() ? plug_ins.user_kernel_names() : asked,
               [&](const std::string& name) { return info.implementation(name).name; });
  std::vector<Verification> rows;
  try {
    for (const std::string& file : own.golden_files) {
      std::ranges::move(verify(*device, read_golden(file), impls), std::back_inserter(rows));
    }
  } catch (const Stopped&) {
    say("The other files were not tried.");
  }
  return finish(rows);
}

}  // namespace

void add_kernel_commands(CLI::App& app, Commands& commands) {
  Arguments& arguments = commands.arguments;
  const auto own = std::make_shared<KernelArguments>();
  CLI::App& verifying =
      commands.add(app, "verify",
                   "Try your kernel on golden cases and drawn shapes, or all on your golden files",
                   [&arguments, own] {
                     arguments.include_plug_ins();
                     return verify_command(arguments, *own);
                   });
  verifying.add_option("FILE", own->golden_files, "Golden cases, in JSON");
  Choices& choices = arguments.selection.choices;
  for (CLI::Option* list :
       {verifying.add_option("--impl", choices.impls, "Only these implementations"),
        verifying.add_option("--dtype", choices.dtypes, "Of a kernel, these dtypes")
            ->excludes("FILE")}) {
    list->delimiter(',')->allow_extra_args(false)->type_name("LIST");
  }
  verifying
      .add_option("--shape", arguments.selection.shapes, "Of a kernel, this shape too; repeatable")
      ->allow_extra_args(false)
      ->excludes("FILE");
  add_device_option(verifying, arguments);
  add_seed_options(verifying, arguments.settings);

  CLI::App& kernel = *app.add_subcommand("kernel", "Kernels of your own")->require_subcommand(1);
  CLI::App& writing = commands.add(kernel, "new", "Write a working example to start from",
                                   [own] { return write_example(*own); });
  writing.add_option("OP", own->op, "Such as matmul or conv_fwd, or the file of a definition")
      ->required();
  writing.add_option("FILE", own->file, "It ends in .py, .c, .cpp or .cu")->required();

  CLI::App& define = *app.add_subcommand("define", "Operators of your own")->require_subcommand(1);
  commands
      .add(define, "new", "Write a working definition to start from",
           [own] { return write_definition(*own); })
      .add_option("FILE", own->file, "It ends in .py, and its name is the op's")
      ->required();
}

}  // namespace opscope
