#pragma once

#include <string>

#include "engine/cli/commands.h"
#include "engine/document/table.h"
#include "engine/render/terminal.h"
#include "engine/report/records.h"

namespace opscope {

/// A line on standard error.
void say(const std::string& message);

/// To standard output, or to the file that `--output` names.
void write_output(const Arguments& arguments, const std::string& text);

/// Without `--format`, the suffix of `--output` decides, or else it is `usual`.
Arguments with_format_of_output(Arguments arguments, const char* usual);

/// Throws an InputError for a format that only runs have.
std::optional<Encoding> chosen_encoding(const Arguments& arguments);

/// Writes `data` with `for_people` or `encode`, whichever the format calls for.
template <class Data, class ForPeople, class Encode>
void print(const Arguments& arguments, const Data& data, ForPeople for_people, Encode encode) {
  if (const std::optional<Encoding> encoding = chosen_encoding(arguments)) {
    write_output(arguments, encode(data, *encoding));
  } else if constexpr (std::is_same_v<std::invoke_result_t<ForPeople, const Data&>, Table>) {
    write_output(arguments, to_text(std::invoke(for_people, data)));
  } else {
    write_output(arguments, std::invoke(for_people, data));
  }
}

/// Returns the exit status.
int print_verifications(const Arguments& arguments, const std::vector<Verification>& rows);

void print_run(const Arguments& arguments, const Run& run);

}  // namespace opscope
