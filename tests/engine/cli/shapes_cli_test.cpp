
#include "engine/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

// A user's own shapes, through a shell.
namespace opscope::test {
namespace {

class ShapesCli : public testing::Test {
 protected:
  nlohmann::json output(const std::string& command) const {
    const Outcome outcome = shell(folder, command + " --device cpu --format json");
    EXPECT_EQ(outcome.status, 0) << command << ": " << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  TempFolder folder;
  std::string transformer = " --shapes '" + data_path("models/transformer.onnx").string() + "'";
};

TEST_F(ShapesCli, WhatAPipeLeavesOutIsSaidOfStandardInput) {
  EXPECT_THAT(shell(folder, R"(printf 'm,n,k,colour\n8,8,8,red\n' | opscope cases --shapes -)").err,
              HasSubstr("Not timed in standard input: "));
}

TEST_F(ShapesCli, AModelIsRunAsANetworkAndWhatIsNotTimedIsSaid) {
  const nlohmann::json run =
      output("opscope run --dim tokens=6 --batch 2 --training --max-time 0.001" + transformer);
  const nlohmann::json& network = run["networks"][0];
  EXPECT_EQ(network["step"]["complete"], true);
  EXPECT_NEAR(network["step"]["median_us"],
              network["forward"]["median_us"].get<double>() +
                  network["backward"]["median_us"].get<double>(),
              1e-6);
  EXPECT_THAT(network["left_out"].dump(), HasSubstr("Transpose"));
  EXPECT_EQ(network["covers"]["matmul_bwd_data"], 6);  // With the two in its attention.
  EXPECT_THAT(shell(folder, "opscope cases --dim tokens=6" + transformer).err,
              HasSubstr("Not timed in "));
  EXPECT_THAT(shell(folder, "opscope cases --dim tokens=6 --dim typo=1" + transformer).err,
              HasSubstr("choose from tokens, batch"));
}

TEST_F(ShapesCli, TextComesFromStandardInputAndSweepsFromFlags) {
  EXPECT_EQ(output("echo ic8ih9oc8kh3 | opscope cases --shapes - --threads 1,2 --batch 1:8:x2 "
                   "--sweep c+k=8:24:8")["cases"]
                .size(),
            2 * 4 * 3);
  EXPECT_EQ(
      output(
          "opscope cases --shape 'MIOpenDriver conv -n 1 -c 1 -H 3 -W 3 -k 1 -y 1 -x 1'")["cases"]
          .size(),
      3);
}

TEST_F(ShapesCli, APresetIsSavedListedUsedAndDeleted) {
  const std::string save = "opscope presets save 'My net' --dim tokens=6" + transformer;
  ASSERT_EQ(shell(folder, save).status, 0);
  EXPECT_THAT(shell(folder, save).err, HasSubstr("already"));
  EXPECT_EQ(shell(folder, save + " --replace --batch 2").status, 0);
  EXPECT_EQ(output("opscope cases --preset my-net")["cases"][0]["key"],
            output("opscope cases --dim tokens=6 --batch 2" + transformer)["cases"][0]["key"]);

  folder.write("data/opscope/presets/broken.json", "{");
  const Outcome listed = shell(folder, "opscope presets");
  EXPECT_THAT(listed.out, HasSubstr("my-net"));
  EXPECT_THAT(listed.err, HasSubstr("broken.json"));
  for (const char* mistake :
       {"save quick --preset quick", "save ../up --preset quick", "delete quick"}) {
    EXPECT_EQ(shell(folder, std::string("opscope presets ") + mistake).status, 2) << mistake;
  }
  EXPECT_EQ(
      shell(folder, "opscope presets delete my-net && ! opscope cases --preset my-net").status, 0);
}

}  // namespace
}  // namespace opscope::test
