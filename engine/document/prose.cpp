#include "engine/document/prose.h"

#include <fmt/format.h>

#include "engine/base/text.h"

namespace opscope {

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

std::string marked(std::string text, bool inexact, bool disturbed) {
  for (const auto& [holds, word] : {std::pair{inexact, "inexact"}, {disturbed, "disturbed"}}) {
    text.append(holds && !text.empty() ? " " : "").append(holds ? word : "");
  }
  return text;
}

}  // namespace opscope
