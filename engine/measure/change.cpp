#include "engine/measure/change.h"

#include <array>

namespace opscope {

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 5> names{"slower", "faster", "same", "unclear",
                                                  "unmatched"};
  return names.at(static_cast<std::size_t>(change));
}

Judgement judge_change(const Result&, const Result&, bool, double) {
  return {};
}

}  // namespace opscope
