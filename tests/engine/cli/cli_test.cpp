// The real program, through a shell.

#include "engine/base/json.h"
#include "engine/import/golden.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;

constexpr const char* tiny_run = "opscope run --device cpu --max-time 0.01 --shape ic8ih8oc8kh3";
constexpr const char* long_run = "opscope run --device cpu --preset quick --batch 1 --max-time 2";

/// Sends a signal to a long run once it has stored a result.
std::string signalled(const std::string& signal) {
  return std::string(long_run) +
         " --format json & for i in $(seq 600); do"
         " opscope history show latest --format csv 2>/dev/null | grep -q conv1 && break; sleep "
         "0.05;"
         " done; kill -" +
         signal + " $!; wait $!";
}

class Cli : public testing::Test {
 protected:
  Json json(const std::string& command, int status = 0) const {
    const Outcome outcome = shell(folder, command + " --format json");
    EXPECT_EQ(outcome.status, status) << command << ": " << outcome.err;
    return Json::parse(outcome.out);
  }

  TempFolder folder;
};

void expect_fields(const Json& record, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    EXPECT_TRUE(record.contains(name)) << name << " is missing from " << record;
  }
}

TEST_F(Cli, ListsDevicesWithReasonsAndPresets) {
  const Json devices = json("opscope devices")["devices"];
  EXPECT_EQ(devices[0]["id"], "cpu");
  EXPECT_EQ(devices[1]["available"], devices[1]["reason"].get<std::string>().empty());
  EXPECT_THAT(devices[1]["reason"].get<std::string>(), testing::Not(HasSubstr("did not load")));
  EXPECT_EQ(json("opscope presets")["presets"][0]["name"], "quick");
}

TEST_F(Cli, CasesHaveTheReleasedFields) {
  const Json one = json("opscope cases --device cpu --preset quick --batch 1,010")["cases"].back();
  expect_fields(one,
                {"key", "name", "op", "dtype", "out_dtype", "layout", "impl", "count", "bytes"});
  expect_fields(one["shape"],
                {"c", "h", "w", "k", "r", "s", "stride_h", "stride_w", "pad_h", "pad_w",
                 "dilation_h", "dilation_w", "groups", "pad_end_h", "pad_end_w", "out_h", "out_w"});
  EXPECT_EQ(one["shape"]["n"], 10);
  EXPECT_EQ(one["flops"], 2LL * 10 * 512 * 2048 * 49);
}

TEST_F(Cli, ARunIsStoredShownExportedAndRepeated) {
  const Json run = json(std::string(tiny_run) + " --label first --threads 1");
  EXPECT_EQ(run["run"]["state"], "finished");
  const Json result = run["results"][0];
  expect_fields(result, {"reason", "algorithm", "samples"});
  EXPECT_EQ(result["status"], "ok");
  EXPECT_GT(result["ci_low_us"], 0);
  EXPECT_LE(result["ci_low_us"], result["median_us"]);
  EXPECT_LE(result["median_us"], result["ci_high_us"]);
  EXPECT_TRUE(std::filesystem::exists(folder / "data/opscope/history.db"));
  EXPECT_EQ(json("opscope history show first"), run);

  const std::string key = result["key"];
  EXPECT_EQ(json("opscope run --device cpu --max-time 0.01 --shape " + key)["results"][0]["key"],
            key);
  EXPECT_EQ(json("opscope history list")["runs"].size(), 2);
  EXPECT_EQ(shell(folder, "opscope history export 1 2 | wc -l").out, "3\n");
  EXPECT_EQ(shell(folder, "opscope history export 1 -o all.json").status, 0);
  EXPECT_EQ(
      Json::parse(slurp(folder / "all.json"))["runs"][0]["results"][0]["round_samples"].size(), 5);
}

TEST_F(Cli, BadInputIsNamedAndExitsWithTwo) {
  folder.write("plain", "text");
  folder.write("cut.json", slurp(data_path("golden/conv_fwd_1x1.json")).substr(0, 300));
  const std::string run = tiny_run;
  const std::vector<std::pair<std::string, std::string>> commands{
      {"opscope", "Subcommands"},
      {"opscope frobnicate", "frobnicate"},
      {"opscope run", "nothing is selected"},
      {"opscope run --preset nope", "'nope'"},
      {"opscope run --shape ic3ih2oc4kh5", "'ic3ih2oc4kh5'"},
      {"opscope run --preset quick --device tpu", "'tpu'"},
      {"opscope run --preset quick --device cuda:99", "cuda:99"},
      {"opscope run --preset quick --max-time nan", "--max-time"},
      {run + " --db plain/history.db", "plain/history.db"},
      {run + " --db .", "not a regular file"},
      {run + " --threads 0", "--threads"},
      {run + " --batch 1,x", "--batch"},
      {run + " --fill pink", "'pink'"},
      {run + " --workspace-limit -1", "--workspace-limit"},
      {run + " --format xml", "--format"},
      {"opscope history show 5", "no run '5'"},
      {"opscope verify missing.json", "missing.json"},
      {"opscope verify cut.json", "cut.json is not a usable golden case"},
      {"opscope presets >/dev/full", "No space left"},
      {run + "; opscope history export 1 -o data/opscope/history.db", "the history itself"}};
  for (const auto& [command, message] : commands) {
    const Outcome outcome = shell(folder, command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << command;
  }
  EXPECT_EQ(json("opscope history list")["runs"].size(), 1);
}

TEST_F(Cli, ACaseTooBigForTheBudgetIsSkippedAndTheRunGoesOn) {
  const Json results = json(std::string(tiny_run) + " --shape mb64ic256ih56oc256kh1 --shape " +
                            "ic4ih8oc8kh3 --memory-budget 300MiB")["results"];
  EXPECT_THAT((std::vector{results[0]["status"], results[1]["status"], results[2]["status"]}),
              ElementsAre("ok", "skipped", "ok"));
}

TEST_F(Cli, VerifyFailsOnAWrongFile) {
  Json golden = Json::parse(slurp(data_path("golden/conv_fwd_1x1.json")));
  folder.write("bom.json", "\xEF\xBB\xBF" + golden.dump());
  EXPECT_EQ(
      json("opscope verify --device cpu --impl onednn bom.json")["results"],
      Json::parse(R"([{"name": "conv_fwd_1x1", "impl": "onednn", "status": "ok", "reason": ""}])"));
  golden["outputs"]["y"]["data"][5] = 1234;
  folder.write("wrong.json", golden.dump());
  EXPECT_EQ(json("opscope verify --device cpu wrong.json", 1)["results"][0]["status"], "wrong");
}

TEST_F(Cli, AGoldenFilesParametersAreAppliedOrRefused) {
  const auto verify = [&](const char* op, const Json& params, double first, double second) {
    const auto row = [](const Json& shape, double a, double b) {
      return Json{{"dtype", "f32"}, {"shape", shape}, {"data", {a, b}}};
    };
    const Json golden{{"name", op},
                      {"op", op},
                      {"params", params},
                      {"inputs", {{"x", row({1, 2}, 1, 7)}, {"w", row({2}, 1, 1)}}},
                      {"outputs", {{"y", row({1, 2}, first, second)}}},
                      {"tolerance", {{"abs", 1e-5}, {"rel", 0}}}};
    folder.write("own.json", golden.dump());
    return shell(folder, "opscope verify --device cpu --impl simd own.json");
  };
  EXPECT_EQ(verify("rms_norm", {{"eps", 1}}, 1 / std::sqrt(26), 7 / std::sqrt(26)).status, 0);
  EXPECT_EQ(verify("clip", {{"low", 2}, {"high", 5}}, 2, 5).status, 0);
  // The last three are other ops' parameters.
  for (const auto& [name, value] :
       Json::object_t{{"epz", 1}, {"scale", 2}, {"stride", {2, 2}}, {"x_scale", 2}}) {
    const Outcome refused = verify("rms_norm", {{name, value}}, 0.2, 1.4);
    EXPECT_EQ(refused.status, 2) << name;
    EXPECT_THAT(refused.err, HasSubstr(name));
  }
}

TEST_F(Cli, AGoldenFileGivesTheScalesOfALinearInFp8) {
  const auto one = [](const char* dtype, double value) {
    return Json{{"dtype", dtype}, {"shape", {16, 16}}, {"data", std::vector(256, value)}};
  };
  const Json golden{{"name", "scaled"},
                    {"op", "linear"},
                    {"params", {{"x_scale", 2}, {"w_scale", 3}}},
                    {"inputs", {{"x", one("f8", 1)}, {"w", one("f8", 1)}}},
                    {"outputs", {{"y", one("bf16", 96)}}},
                    {"tolerance", {{"abs", 0}, {"rel", 0}}}};
  const GoldenCase read = read_golden(folder.write("own.json", golden.dump()));
  ASSERT_EQ(read.inputs.size(), 4);
  EXPECT_EQ(read.inputs[2].at(0), 2);
  EXPECT_EQ(read.inputs[3].at(0), 3);
}

TEST_F(Cli, AGoldenFileThatChecksNothingOrContradictsItselfIsRefused) {
  const auto refusal = [&](const char* patch) {
    Json golden = Json::parse(slurp(data_path("golden/conv_fwd_1x1.json")));
    golden.merge_patch(Json::parse(patch));
    folder.write("own.json", golden.dump());
    const Outcome outcome = shell(folder, "opscope verify --device cpu own.json");
    EXPECT_EQ(outcome.status, 2) << patch;
    return outcome.err;
  };
  EXPECT_THAT(refusal(R"({"op": "conv_fdw"})"), HasSubstr("conv_fdw"));
  EXPECT_THAT(refusal(R"({"inputs": {"w": null}})"), HasSubstr("there is no tensor w"));
  EXPECT_THAT(refusal(R"({"params": {"stride_w": 7}})"), HasSubstr("stride_w is 7, but the rest"));
}

TEST_F(Cli, AFaultInAGoldenFileIsLocated) {
  Json golden = Json::parse(slurp(data_path("golden/conv_fwd_1x1.json")));
  golden["inputs"]["w"]["data"][7] = "n/a";
  folder.write("text.json", golden.dump());
  EXPECT_THAT(shell(folder, "opscope verify --device cpu text.json").err,
              HasSubstr("(/inputs/w/data/7) type must be number"));
}

TEST_F(Cli, TheInstructionSetCanBeLimited) {
  const Json run = json(std::string(tiny_run) + " --dtype f32,s16 --isa SSE4");
  EXPECT_THAT(run["results"][0]["algorithm"].get<std::string>(), HasSubstr("sse41"));
  EXPECT_EQ(run["results"][1]["algorithm"], "gemm:sse4");
  EXPECT_EQ(run["run"]["settings"]["isa"], "sse4");
  EXPECT_EQ(shell(folder, std::string(tiny_run) + " --isa mmx").status, 2);
}

TEST_F(Cli, ACodedRowWhoseHeaderDisagreesIsRefused) {
  Json golden = Json::parse(slurp(data_path("golden/rowwise_decode_2bit_ties.json")));
  golden["inputs"]["x"]["data"][17 * 3 + 1] = 200;
  folder.write("tail.json", golden.dump());
  const Outcome outcome = shell(folder, "opscope verify --device cpu tail.json");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("the header of coded row 3 says 2 bits and 200 unused slots"));
}

TEST_F(Cli, ASignalStopsTheRunAndKeepsItsResults) {
  const Outcome outcome = shell(folder, signalled("TERM"));
  EXPECT_EQ(outcome.status, 130);
  const Json stored = json("opscope history show latest");
  EXPECT_EQ(stored["run"]["state"], "stopped");
  EXPECT_EQ(stored["results"][0]["provisional"], true);
  EXPECT_EQ(stored, Json::parse(outcome.out));
}

TEST_F(Cli, AKilledRunIsInterruptedWithItsResults) {
  shell(folder, signalled("KILL"));
  const Json stored = json("opscope history show latest");
  EXPECT_EQ(stored["run"]["state"], "interrupted");
  EXPECT_EQ(stored["results"][0]["status"], "ok");
}

TEST_F(Cli, ShowsAProgressBarOnlyOnATerminal) {
  EXPECT_THAT(shell(folder, tiny_run).err, testing::Not(HasSubstr("left")));
  if (shell(folder, "script -qc true /dev/null </dev/null").status != 0) {
    GTEST_SKIP() << "script(1) cannot make a terminal here";
  }
  EXPECT_THAT(shell(folder, std::string("script -qc '") + tiny_run + "' /dev/null </dev/null").out,
              HasSubstr("[########------------]  40%"));
}

}  // namespace
}  // namespace opscope::test
