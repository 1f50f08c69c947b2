#include "engine/cli/output.h"

#include <fmt/format.h>

#include <cstring>
#include <iostream>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/report/html.h"
#include "engine/report/listings/listings.h"
#include "engine/report/run_report.h"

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

Arguments with_format_of_output(Arguments arguments, const char* usual) {
  const std::string suffix = to_lower(std::filesystem::path(arguments.output).extension().string());
  if (arguments.format.empty()) {
    arguments.format =
        suffix == ".json" || suffix == ".csv" || suffix == ".html" ? suffix.substr(1) : usual;
  }
  return arguments;
}

std::optional<Encoding> chosen_encoding(const Arguments& arguments) {
  if (arguments.format == "gbench" || arguments.format == "html") {
    throw InputError("this command has no --format " + arguments.format);
  }
  if (arguments.format == "json" || arguments.format == "csv") {
    return arguments.format == "json" ? Encoding::json : Encoding::csv;
  }
  return std::nullopt;
}

int print_verifications(const Arguments& arguments, const std::vector<Verification>& rows) {
  print(arguments, rows, verifications_report, encode_verifications);
  const auto failed = [](const Verification& row) { return is_failure(row.verdict.status); };
  return std::ranges::any_of(rows, failed) ? exit_failed : exit_ok;
}

void print_run(const Arguments& arguments, const Run& run) {
  if (arguments.format == "gbench") {
    write_output(arguments, encode_gbench({&run, 1}));
  } else if (arguments.format == "html") {
    write_output(arguments, run_html(run));
  } else {
    print(arguments, run, run_report, encode_run);
  }
}

}  // namespace opscope
