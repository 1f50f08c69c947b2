#include <fmt/format.h>

#include "engine/history/history.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_networks.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

class Totals : public PlugInTest {
 protected:
  void store(opscope::Run stored) const {
    stored.info.machine.merge(machine_facts());
    History(folder / "h.db", History::Access::write).import(std::move(stored));
  }
  Outcome command(const std::string& words) const {
    return shell(folder, "opscope " + words + " --db h.db");
  }
};

TEST_F(Totals, TheGateOnTotalsLetsASmallLayerSlowDownAndNamesHowToSettle) {
  store(three_layer_run({1000, 100, 1}));
  store(three_layer_run({1000, 100, 2}));
  store(three_layer_run({1120, 100, 1}));
  EXPECT_EQ(command("compare 1 2 --fail-above 10").status, 1);
  EXPECT_EQ(command("compare 1 2 --fail-total-above 10").status, 0);
  const Outcome failed = command("compare 1 3 --fail-total-above 5");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("the total of net f32 on oneDNN: 1.11× slower"));
  const Outcome open = command("compare 1 3 --fail-total-above 10");
  EXPECT_EQ(open.status, 3);
  EXPECT_THAT(open.err, HasSubstr("opscope compare 1 3 --settle --fail-total-above 10 --db"));
}

TEST_F(Totals, SidesThatTakeTurnsFindAThreePercentChange) {
  folder.write("net.json", format_preset(*three_layers().presets[0].imported));
  const Outcome outcome = command(
      "ab --shapes net.json --device cpu --max-time 0.05 --fail-total-above 2 --format json "
      "--b='--env SCRIPTED_SLOWDOWN=1.03'");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  const nlohmann::json total = nlohmann::json::parse(outcome.out)["totals"][0];
  EXPECT_EQ(total["verdict"], "slower");
  EXPECT_NEAR(total["ratio"].get<double>(), 1.03, 0.002);
}

TEST_F(Totals, ATrendFindsTheRunAndTheCommitAtWhichATotalStepped) {
  for (int i = 1; i <= 8; ++i) {
    opscope::Run stored = three_layer_run({i < 5 ? 1000.0F : 1300.0F, 100, 1});
    stored.info.commit = fmt::format("c{}", i);
    if (i == 7) {
      stored.set_result(0, {.verdict = {Status::skipped, "no room"}});
    }
    store(stored);
  }
  const Outcome outcome = command("history trend net --format json");
  const nlohmann::json points = nlohmann::json::parse(outcome.out)["points"];
  ASSERT_EQ(points.size(), 8);
  EXPECT_EQ(points[0]["median_us"], 2110);
  EXPECT_NEAR(points[4]["step_ratio"].get<double>(), 2710.0 / 2110, 1e-4);
  EXPECT_TRUE(points[6]["median_us"].is_null());
  EXPECT_THAT(outcome.err, HasSubstr("It became 1.28× slower at run 5 (c5)."));
  EXPECT_THAT(command("history trend net --stack torch").err, HasSubstr("there are f32 on onednn"));
  EXPECT_THAT(command("history trend nett").err, HasSubstr("the stored networks are net\n"));
}

TEST_F(Totals, ARunRecordsTheCommitOfItsKernelOrTheOneGiven) {
  if (shell(folder, "git --version").status != 0) {
    GTEST_SKIP() << "git is not installed";
  }
  folder.write("mine.c", c_matmul("multiply();"));
  const auto commit = [&](const std::string& more = "") {
    return run(fmt::format("--kernel mine.c --impl mine --shape {} --max-time 0.01 {}",
                           small_matmul, more))["run"]["commit"];
  };
  EXPECT_EQ(commit(), "");
  const std::string head = shell(folder,
                                 "git init -q && git add mine.c && git -c user.name=a -c "
                                 "user.email=a@example.org commit -qm a && git rev-parse HEAD")
                               .out.substr(0, 12);
  EXPECT_EQ(commit(), head);
  folder.write("mine.c", c_matmul("multiply(); /* edited */"));
  EXPECT_EQ(commit(), head + "-dirty");
  EXPECT_EQ(commit("--commit v2"), "v2");
}

using EndToEnd = Totals;

constexpr const char* tiny_config =
    R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 2,
  "intermediate_size": 96, "vocab_size": 128, "torch_dtype": "float32",
  "auto_map": {"AutoConfig": "evil.Config", "AutoModelForCausalLM": "evil.Model"}})";

TEST_F(EndToEnd, AConfigRunsInTransformersWithoutItsOwnCode) {
  if (const std::string lack = lack_of("transformers"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  folder.write("tiny.json", tiny_config);
  folder.write("evil.py", "open('ran', 'w')");
  const nlohmann::json document =
      run("--shapes tiny.json --prompt 8 --context 16 --weights float,q8_0 --end-to-end --max-time "
          "0.01 --threads 1");
  for (const nlohmann::json& network : document["networks"]) {
    if (network["model"]["weights"] == "float") {
      EXPECT_EQ(network["end_to_end"]["runtime"], "transformers") << document["summary"];
      EXPECT_GT(network["end_to_end"]["median_us"], 0);
    } else {
      EXPECT_TRUE(network["end_to_end"].is_null());
    }
  }
  const std::string stored = shell(folder, "opscope history show latest").out;
  EXPECT_THAT(stored, HasSubstr("does not run q8_0 weights"));
  EXPECT_THAT(stored, HasSubstr("only checked to be finite"));
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST_F(EndToEnd, AnOnnxFileRunsInOnnxRuntimeWithOrWithoutWeights) {
  if (const std::string lack = lack_of("onnx, onnxruntime"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  const nlohmann::json document = run(fmt::format(
      "--shapes {} --shapes {} --dim tokens=4 --filter 'matmul|attention' --end-to-end --max-time "
      "0.01 --threads 1",
      data_path("models/resnet18.onnx").string(), data_path("models/transformer.onnx").string()));
  ASSERT_EQ(document["networks"].size(), 2);
  for (const nlohmann::json& network : document["networks"]) {
    EXPECT_EQ(network["end_to_end"]["runtime"], "onnxruntime") << document["summary"];
    EXPECT_LE(network["end_to_end"]["ci_low_us"], network["end_to_end"]["ci_high_us"]);
  }
}

TEST_F(EndToEnd, ItSaysWhatToInstallOrWhyItCannotBeDoneBeforeAnythingIsStored) {
  EXPECT_THAT(command("run --preset quick --end-to-end --device cpu").err,
              HasSubstr("only a model's config"));
  if (shell(folder, "python3 -c pass").status != 0) {
    GTEST_SKIP() << "python3 is not installed";
  }
  folder.write("tiny.json", tiny_config);
  folder.write("hidden/torch.py", "raise ImportError('No module named torch')");
  const Outcome outcome =
      command("run --shapes tiny.json --end-to-end --device cpu --env PYTHONPATH=hidden");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("`pip install torch transformers` in a virtual environment"));
  EXPECT_FALSE(std::filesystem::exists(folder / "h.db"));
}

}  // namespace

}  // namespace opscope::test
