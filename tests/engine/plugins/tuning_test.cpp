// The search over a kernel's parameters, and what is reported of it.

#include <random>

#include "engine/analysis/tunings.h"
#include "engine/base/names.h"
#include "engine/check/inputs.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/measure/tuning/search.h"
#include "engine/report/contents.h"
#include "tests/support/plug_ins.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

/// Its combination "N=3" is its candidate 3.
class TunedDevice : public ScriptedDevice {
 public:
  std::function<void()> on_visit = [] {};

  std::unique_ptr<Kernel> plan_algorithm(const Problem& problem, std::string_view impl,
                                         const std::string& algorithm) override {
    on_visit();
    std::unique_ptr<Kernel> kernel = plan(problem, impl);
    kernel->select(parameters_in(algorithm).at(0).values.at(0));
    return kernel;
  }
};

std::vector<Trial> search_64(TunedDevice& device) {
  const Case tuned = make_case("matmul:m=4,n=4,k=4");
  const Tensors inputs = make_inputs(tuned.problem, default_fill(), 1);
  Examiner examiner(tuned.problem, 1);
  Tuning tuning;
  parse_tuning("N=0:63", tuning);
  return search_combinations({device, tuned, inputs, inputs, examiner, 1e6, false},
                             combinations_of(tuning), {})
      .trials;
}

TEST(Search, TheBestIsFoundUnderNoiseInAFractionOfTheTime) {
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 5; ++attempt) {
    TunedDevice device;
    double slowdown = 1;
    double spent_us = 0;
    const std::size_t best = random() % 64;
    const auto true_us = [&](std::size_t candidate) {
      return 1000 + 40.0 * static_cast<double>((candidate + 64 - best) % 64);
    };
    device.on_visit = [&] { slowdown = random() % 5 == 0 ? 1.4 : 1; };
    device.launch_us = [&](const ScriptedDevice::Launch& launch) {
      return slowdown * true_us(launch.candidate);
    };
    const std::vector<Trial> trials = search_64(device);
    for (const auto& [candidate, launches] : device.launches) {
      spent_us += static_cast<double>(launches) * true_us(candidate);
    }
    EXPECT_EQ(trials.front().combination, "N=" + std::to_string(best));
    EXPECT_EQ(trials.back().visits, 2);
    EXPECT_LT(spent_us, 64 * 1e6 / 8);
  }
}

TEST(Search, OneUnluckyVisitDoesNotDropTheBest) {
  TunedDevice device;
  int visits = 0;
  device.on_visit = [&] { ++visits; };
  device.launch_us = [&](const ScriptedDevice::Launch& launch) {
    return (visits == 1 ? 6 : 1) * (1000 + 40.0 * static_cast<double>(launch.candidate));
  };
  EXPECT_EQ(search_64(device).front().combination, "N=0");
}

TEST(Search, AMachineThatSlowsDownDoesNotFavourThoseDroppedEarly) {
  TunedDevice device;
  int visits = 0;
  device.on_visit = [&] { ++visits; };
  device.launch_us = [&](const ScriptedDevice::Launch& launch) {
    return (visits > 64 ? 3 : 1) * (1000 + 20.0 * static_cast<double>(launch.candidate));
  };
  const std::vector<Trial> trials = search_64(device);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    EXPECT_NEAR(trials[i].us, 1000 + 20.0 * static_cast<double>(i), 1) << trials[i].combination;
  }
}

TEST(TuningText, MistakesAndTooManyCombinationsAreRefused) {
  Tuning tuning;
  parse_tuning(" BLOCK =16:64:x2,16", tuning);
  parse_tuning("w=-1,2", tuning);
  EXPECT_EQ(combinations_of(tuning).size(), 6);
  EXPECT_EQ(combinations_of(tuning).at(1), "BLOCK=16,w=2");
  for (const char* text : {"BLOCK=8", "8", "A B=1", "N=", "N=big", "N=1:171", "N=1:2000000000"}) {
    EXPECT_THROW(parse_tuning(text, tuning), InputError) << text;
  }
  EXPECT_EQ(parse_key_fields("m=2,impl=mine,algorithm=BLOCK=16,w=2").at("algorithm"),
            "BLOCK=16,w=2");
  EXPECT_EQ(parse_key_fields("m=2,algorithm=direct,n=3").at("n"), "3");
}

/// A=1,B=1 is the best on one shape and fails on the other.
Run tuned_run() {
  Run run;
  run.info.settings.device.plug_ins = {.files = {{"mine", "/mine.c"}},
                                       .tuning = {{"A", {1, 2}}, {"B", {1, 2}}}};
  run.set_cases({make_case("m=4,n=4,k=4,impl=onednn"), make_case("m=8,n=4,k=4,impl=onednn")});
  const std::array<std::vector<Trial>, 2> trials{{{{"A=1,B=1", Status::ok, "", 100},
                                                   {"A=1,B=2", Status::ok, "", 121},
                                                   {"A=2,B=1", Status::ok, "", 110},
                                                   {"A=2,B=2", Status::ok, "", 200}},
                                                  {{"A=1,B=2", Status::ok, "", 50},
                                                   {"A=2,B=1", Status::ok, "", 75},
                                                   {"A=2,B=2", Status::ok, "", 51},
                                                   {"A=1,B=1", Status::wrong, "<b>"}}}};
  for (std::size_t i = 0; i < trials.size(); ++i) {
    run.cases[i].impl = "mine";
    run.set_result(
        i, {.trials = trials.at(i), .rounds = {{.times_us = {90}}}, .timing = Timing{90, 90, 90}});
  }
  return run;
}

TEST(TuningReport, TheBestSingleCombinationWorksEverywhereAndLosesLeast) {
  const SingleChoice single = find_tunings(tuned_run()).at(0).single.value();
  EXPECT_EQ(single.combination, "A=1,B=2");
  EXPECT_NEAR(single.mean_loss, 0.1, 1e-9);
  EXPECT_NEAR(single.worst_loss, 0.21, 1e-9);
}

TEST(TuningReport, DisturbedTimesGiveNoVerdict) {
  opscope::Run run = tuned_run();
  const auto verdict = [&] { return join(contents_of(run).answer.findings, " "); };
  EXPECT_THAT(verdict(), testing::HasSubstr("It loses about 10"));
  run.results[1]->disturbed = true;
  EXPECT_THAT(verdict(), testing::HasSubstr("A=1,B=2 came out best, but from disturbed times"));
}

TEST(TuningReport, EachShapeHasARankingAndAHeatMap) {
  const opscope::Run run = tuned_run();
  std::vector<Chart> charts;
  for (const auto& offer : contents_of(run).charts) {
    if (Chart chart = offer.make(); chart.id.starts_with("combination")) {
      charts.push_back(std::move(chart));
    }
  }
  ASSERT_EQ(charts.size(), 4);
  EXPECT_THAT(names_of(charts[2].groups, &BarGroup::label),
              testing::ElementsAre("A=1,B=2", "A=2,B=2", "A=2,B=1", "A=1,B=1"));
  EXPECT_TRUE(charts[2].groups[3].bars[0].alarms);
  const Tile& slowest = charts[1].tiles.back();
  EXPECT_EQ(std::tuple(slowest.column, slowest.row, slowest.value), std::tuple(1, 1, 50.0));
}

class Tuned : public PlugInTest {
 protected:
  static std::map<std::string, std::string> outcomes(const nlohmann::json& document) {
    std::map<std::string, std::string> all;
    for (const nlohmann::json& trial : document["tuning"][0]["shapes"][0]["combinations"]) {
      all[trial["combination"]] =
          trial["status"].get<std::string>() + ' ' + trial["reason"].get<std::string>();
    }
    return all;
  }
};

TEST_F(Tuned, ACombinationThatFailsCostsOnlyItself) {
  folder.write("mine.c", c_matmul(R"(
#if WAY == 0
#error too wide
#endif
    multiply();
    if (WAY == 1) *(volatile int*)8 = 0;
    if (WAY == 2) c[5] += 1;
    if (WAY == 3) return OPSCOPE_UNSUPPORTED("too narrow");)"));
  for (const char* mode : {"", " --explore"}) {
    const nlohmann::json document =
        run(std::string("--kernel mine.c --tune WAY=0:4 --shape ") + small_matmul + mode);
    using testing::ContainsRegex;
    using testing::Pair;
    EXPECT_THAT(outcomes(document),
                testing::ElementsAre(
                    Pair("WAY=0", ContainsRegex("^error.*does not compile.*too wide")),
                    Pair("WAY=1", ContainsRegex("^error.*SIGSEGV")),
                    Pair("WAY=2", ContainsRegex(R"(^wrong.*c\[0, 0, 5\])")),
                    Pair("WAY=3", "unsupported too narrow"), Pair("WAY=4", ContainsRegex("^ok"))));
    expect_verdict(document["results"][0], "ok");
    EXPECT_EQ(document["results"].back()["algorithm"], "WAY=4");
    const std::string id = std::to_string(document["run"]["id"].get<int>());
    EXPECT_EQ(nlohmann::json::parse(
                  shell(folder, "opscope history show --format json " + id).out)["tuning"],
              document["tuning"]);
  }
  expect_verdict(run(std::string("--kernel mine.c --impl mine --tune WAY=1:3 --shape ") +
                     small_matmul)["results"][0],
                 "error", "no combination works; with WAY=1");
  EXPECT_EQ(opscope("verify --kernel mine.c --tune WAY=2,4").status, 1);
  EXPECT_THAT(opscope("verify --kernel mine.c --tune WAY=3,4").out,
              testing::ContainsRegex("22 odd shapes +mine +ok +on 22 of them, WAY=3 did not run"));
}

TEST_F(Tuned, AWinnerThatCheatsGivesWayToTheNextBest) {
  // The cheat is right in its first launch at an address, and then takes no time at all.
  folder.write("mine.c", c_matmul("if (HONEST || c[0] != c[0]) { multiply(); usleep(2000); }"));
  const nlohmann::json document =
      run(std::string("--kernel mine.c --impl mine --tune HONEST=0,1 --max-time 1 --shape ") +
          small_matmul);
  expect_verdict(document["results"][0], "ok");
  EXPECT_EQ(document["results"][0]["algorithm"], "HONEST=1");
  EXPECT_THAT(outcomes(document)["HONEST=0"], testing::StartsWith("wrong timed launch"));
}

TEST_F(Tuned, ALoserThatCheatsIsFoundToo) {
  folder.write("mine.c", c_matmul(R"(static float kept; static int calls;
    multiply();
    kept = calls++ ? kept : c[0];
    if (WAY == 1) c[0] = kept;
    if (WAY == 2 && calls > 4) c[0] = 0;
    if (WAY) usleep(3000);)"));
  const std::string options = std::string(" --kernel mine.c --shape ") + small_matmul;
  EXPECT_THAT(outcomes(run("--impl mine --tune WAY=0,1" + options))["WAY=1"],
              testing::StartsWith("wrong"));
  EXPECT_THAT(opscope("verify --tune WAY=0,2" + options).out,
              testing::ContainsRegex("m=[^\n]*wrong +with WAY=2"));
}

TEST_F(Tuned, AMacroThatTheSourceOverridesIsRefused) {
  folder.write("mine.c", "#define BLOCK 4\n" + c_matmul("multiply();"));
  EXPECT_THAT(opscope("run --kernel mine.c --tune BLOCK=1,2").err,
              testing::HasSubstr("after #ifndef BLOCK"));
}

TEST_F(Tuned, AKernelTakesTurnsWithItsTunedSelf) {
  folder.write("old.c", c_matmul("multiply();"));
  folder.write("new.c", c_matmul("if (WAY) multiply();"));
  const std::string sides = " --a='--kernel old.c' --b='--kernel new.c' --max-time 0.01 --shape ";
  const Outcome outcome = opscope("ab --tune WAY=0,1" + sides + small_matmul);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::HasSubstr("tuning none → WAY=0,1"));
  EXPECT_THAT(opscope("ab --tune OTHER=0,1" + sides + small_matmul).err,
              testing::HasSubstr("neither side"));
}

TEST_F(Tuned, AParameterThatNoKernelTakesIsRefused) {
  folder.write("mine.c", c_matmul("multiply(); /* Not by BLOCK. */"));
  const Outcome outcome = opscope("run --kernel mine.c --tune BLOCK=1,2");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("no kernel of yours takes BLOCK"));
}

}  // namespace
}  // namespace opscope::test
