#include "engine/model/set_up/workspace.h"

#include <gtest/gtest.h>

#include "engine/base/units.h"

namespace opscope::test {
namespace {

TEST(WorkspaceLimit, IsAQuarterOfACardFrom1To16GiBUnlessItIsGiven) {
  const auto limit = [](std::int64_t given, std::int64_t card_gibibytes) {
    return with_workspace_limit({.workspace_limit = given},
                                {.memory_bytes = card_gibibytes * gibibyte})
        .workspace_limit;
  };
  for (const auto& [card, expected] : {std::pair{0, 1}, {3, 1}, {8, 2}, {23, 5}, {79, 16}}) {
    EXPECT_EQ(limit(unset_workspace_limit, card), expected * gibibyte) << card;
  }
  EXPECT_EQ(limit(0, 79), 0);
}

}  // namespace
}  // namespace opscope::test
