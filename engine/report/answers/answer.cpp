#include "engine/report/answers/answer.h"

#include <fmt/format.h>

#include "engine/base/text.h"

namespace opscope {

std::string to_text(const Answer& answer) {
  constexpr std::size_t longest_line = 600;  // A layer's name may have any length.
  std::string text;
  for (const std::string& sentence : answer.findings) {
    text += shortened(printable(sentence), longest_line) + '\n';
  }
  for (const std::string& sentence : answer.advice) {
    text += "Advice: " + shortened(printable(sentence), longest_line) + '\n';
  }
  return text;
}

std::string listed(std::vector<std::string> names, std::size_t most) {
  if (const std::size_t size = names.size(); size > most) {
    names.resize(most);
    names.push_back(fmt::format("{} more", size - most));
  }
  if (names.size() < 2) {
    return join(names);
  }
  const std::string last = names.back();
  names.pop_back();
  return join(names) + " and " + last;
}

}  // namespace opscope
