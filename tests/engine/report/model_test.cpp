
#include "engine/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

class ModelRun : public testing::Test {
 protected:
  nlohmann::json run_model(const std::string& options) const {
    folder.write("tiny/config.json",
                 "\xEF\xBB\xBF"
                 R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64,
                     "num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 96,
                     "vocab_size": 100, "tie_word_embeddings": true, "torch_dtype": "bfloat16"})");
    const Outcome outcome = shell(folder,
                                  "opscope run --device cpu --shapes tiny/config.json --prompt 20 "
                                  "--max-time 0.002 --format json " +
                                      options);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  TempFolder folder;
};

TEST_F(ModelRun, TheRateFollowsFromTheSumAndSurvivesTheHistory) {
  const nlohmann::json document = run_model("--context 30 --weights q4_0 --batch 3");
  const nlohmann::json& networks = document["networks"];
  ASSERT_EQ(networks.size(), 2);
  EXPECT_EQ(networks[1]["network"], "tiny decode 30 q4_0 n3");
  for (const auto& [number, tokens] : {std::pair{0, 3 * 20}, {1, 3}}) {
    EXPECT_DOUBLE_EQ(networks[number]["tokens_per_s"].get<double>(),
                     tokens / networks[number]["forward"]["median_us"].get<double>() * 1e6);
  }
  const nlohmann::json& model = networks[1]["model"];
  EXPECT_EQ(model["weight_bytes"], (2 * 64 * (2 * 64 + 2 * 32 + 3 * 96) + 100 * 64) / 32 * 18);
  EXPECT_EQ(model["cache_bytes"], 2 * 2 * 3 * 30 * 32 * 2);
  EXPECT_EQ(model["fits"], true);
  for (const nlohmann::json& result : document["results"]) {
    const bool is_evicted = result["op"] == "linear" || result["name"] == "decode attention";
    EXPECT_EQ(result["cache"], is_evicted ? "cold" : "hot") << result["name"];
  }
  EXPECT_EQ(
      nlohmann::json::parse(shell(folder, "opscope history show 1 --format json").out)["networks"],
      networks);
  EXPECT_THAT(shell(folder, "opscope history show 1").out,
              testing::ContainsRegex("tiny +decode +30 +3 +q4_0, bf16 .* they fit in"));
}

TEST_F(ModelRun, TrainingGivesTheTokensOfAWholeStep) {
  const nlohmann::json networks = run_model("--training --dtype f32 --batch 3")["networks"];
  ASSERT_EQ(networks.size(), 1);
  const nlohmann::json& network = networks[0];
  EXPECT_EQ(network["step"]["complete"], true) << network["left_out"];
  EXPECT_GT(network["backward"]["median_us"], 0);
  EXPECT_DOUBLE_EQ(network["tokens_per_s"].get<double>(),
                   3 * 20 / network["step"]["median_us"].get<double>() * 1e6);
  EXPECT_EQ(network["covers"]["attention_bwd"], 2);
  EXPECT_TRUE(network["model"]["fits"].is_null());
  EXPECT_THAT(shell(folder, "opscope history show 1").out,
              HasSubstr("a training step of tiny takes"));
  EXPECT_THAT(network["left_out"].dump(),
              testing::AllOf(HasSubstr("embeddings"), testing::Not(HasSubstr("sampling"))));
  // Without the gradients of the linears, there is no step.
  EXPECT_TRUE(
      run_model("--training --dtype f32 --impl simd")["networks"][0]["tokens_per_s"].is_null());
}

TEST_F(ModelRun, AStepThatLacksGradientsInSixteenBitsSaysWhatToChoose) {
  for (const std::string dtype : {"f16", "f32"}) {
    run_model("--training --impl simd --dtype " + dtype);
    EXPECT_EQ(shell(folder, "opscope history show latest").out.find("For a whole step, choose") !=
                  std::string::npos,
              dtype == "f16");
  }
}

TEST_F(ModelRun, OneGpusShareSaysThatItIsOneAndWhetherItFits) {
  const nlohmann::json network = run_model("--tensor-parallel 2 --phase prefill")["networks"][0];
  EXPECT_EQ(network["model"]["tensor_parallel"], 2);
  EXPECT_EQ(network["model"]["weight_bytes"], 2 * 64 * (2 * 64 + 2 * 32 + 3 * 96) + 100 * 64);
  const std::string report = shell(folder, "opscope history show 1").out;
  EXPECT_THAT(report, HasSubstr("each of the 2 shares of tiny tp2 fits"));
  EXPECT_THAT(report, HasSubstr("communication between the 2 GPUs"));
}

TEST_F(ModelRun, APartOfTheLayersGivesNoRate) {
  const nlohmann::json network =
      run_model("--context 30 --phase decode --op attention")["networks"][0];
  EXPECT_TRUE(network["tokens_per_s"].is_null());
  EXPECT_EQ(network["forward"]["complete"], false);
}

}  // namespace
}  // namespace opscope::test
