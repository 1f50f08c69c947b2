#include "engine/report/results/error_report.h"

#include <fmt/format.h>

#include "engine/base/text.h"

namespace opscope {

std::string describe_errors(const ErrorMap& errors) {
  const std::string among =
      errors.compared == errors.elements
          ? fmt::format("{} elements", errors.elements)
          : fmt::format("{} elements sampled from {}", errors.compared, errors.elements);
  return errors.wrong == 1
             ? fmt::format("1 of {} is wrong: {}", among, errors.region)
             : fmt::format("{} of {} are wrong, all within {}", errors.wrong, among, errors.region);
}

std::string errors_text(const ErrorMap& errors) {
  std::string text;
  const auto add = [&](const std::string& line) { text += "  " + printable(line) + '\n'; };
  add(describe_errors(errors));
  for (const std::string& example : errors.examples) {
    add("  " + example);
  }
  for (const auto& [title, rows] : errors.pictures) {
    add(title);
    for (const std::string& row : rows) {
      add("  |" + row + '|');
    }
  }
  if (!errors.pictures.empty()) {
    add("# mostly wrong, + partly wrong, . right, blank not compared");
  }
  return text;
}

std::string wrong_outputs_text(const Run& run) {
  constexpr std::size_t most_shown = 3;
  std::string text;
  std::size_t count = 0;
  for (std::size_t i = 0; i < run.results.size(); ++i) {
    const std::optional<Result>& result = run.results[i];
    if (result && result->verdict.errors && ++count <= most_shown) {
      text += fmt::format("\nWhere #{} is wrong ({}, {})\n{}", i + 1, printable(run.cases[i].name),
                          printable(run.cases[i].impl), errors_text(*result->verdict.errors));
    }
  }
  return count <= most_shown ? text
                             : text + fmt::format("\nThe window and --format json show {} more.\n",
                                                  count - most_shown);
}

}  // namespace opscope
