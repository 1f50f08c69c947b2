#include "tests/fuzz/parsers.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

TEST(FuzzedParsers, TakeTheirSeedsAndSurviveWhatOnceBrokeThem) {
  const TempFolder folder;
  for (const std::string_view parser : fuzzed_parsers) {
    for (const auto& file : std::filesystem::directory_iterator(data_path("fuzz") / parser)) {
      SCOPED_TRACE(file.path());
      const bool is_taken = feed_parser(parser, slurp(file), folder.path());
      EXPECT_TRUE(is_taken || !file.path().filename().string().starts_with("seed"));
    }
  }
}

}  // namespace
}  // namespace opscope::test
