#include "engine/cli/output.h"

#include <fmt/format.h>

#include <cstring>
#include <iostream>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/report/tables.h"

namespace opscope {

void say(const std::string& message) {
  std::cerr << printable(message) << '\n';
}

void write_output(const Arguments& arguments, const std::string& text) {
  if (arguments.output.empty()) {
    if (!(std::cout << text << std::flush)) {
      throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    }
    return;
  }
  if (std::error_code absent;
      std::filesystem::equivalent(arguments.output, arguments.history_path(), absent)) {
    throw InputError(
        fmt::format("{} is the history itself; export to another file", arguments.output));
  }
  write_file(arguments.output, text);
}

std::optional<Encoding> chosen_encoding(const Arguments& arguments) {
  if (arguments.format == "gbench") {
    throw InputError("--format gbench is only for the commands that print runs");
  }
  if (arguments.format == "json" || arguments.format == "csv") {
    return arguments.format == "json" ? Encoding::json : Encoding::csv;
  }
  return std::nullopt;
}

void print_run(const Arguments& arguments, const Run& run) {
  if (arguments.format == "gbench") {
    write_output(arguments, encode_gbench({&run, 1}));
  } else {
    print(arguments, run, run_report, encode_run);
  }
}

}  // namespace opscope
