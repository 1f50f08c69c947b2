// What bash offers at the Tab key, through the script that is installed for it.

#include <fmt/format.h>

#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// `words` are as bash splits them, and the cursor is in the last.
std::string offered_for(const std::string& words) {
  const TempFolder folder;
  folder.write("tab",
               fmt::format("source '{}'; COMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                           "_opscope; echo -n \"${{COMPREPLY[*]}}\"",
                           OPSCOPE_COMPLETION, words));
  return shell(folder, "bash tab").out;
}

TEST(Completion, OffersCommandsOptionsAndValues) {
  for (const auto& [words, offered] : std::map<std::string, std::string>{
           {"opscope p", "presets"},
           {"opscope history re", "repeat resume retake rename"},
           {"opscope --db run hist", "history"},
           {"opscope run --sha", "--shape --shapes --shard"},
           {"opscope history list --form", "--format"},
           {"opscope run --quick --preset resnet5", "resnet50"},
           {"opscope run --dtype f32,b", "f32,bf16"},
           {"opscope run --cache =", "hot cold"},
           {"opscope run --cache = c", "cold"},
           {"opscope run --cache=c", "--cache=cold"},
           {"opscope run --shapes ''", ""},
       }) {
    EXPECT_EQ(offered_for(words), offered) << words;
  }
}

}  // namespace
}  // namespace opscope::test
