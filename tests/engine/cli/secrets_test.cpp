#include <SQLiteCpp/SQLiteCpp.h>

#include "engine/app/request.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using testing::Not;

class Secrets : public testing::Test {
 protected:
  Outcome measure_with(const std::string& token) const {
    return shell(folder,
                 "opscope run --db h.db --device cpu --shape ic8ih8oc8kh3 --max-time 0.001"
                 " --env OMP_WAIT_POLICY=passive --env HF_TOKEN=" +
                     token);
  }

  std::string all_reports() const {
    const Outcome outcome = shell(folder, R"(for format in table csv json html; do
      for command in 'history show 1' 'history list' 'compare 1 2'; do
        opscope $command --db h.db --format $format; done; done
      opscope history export 1 2 --db h.db --format json)");
    return outcome.out + outcome.err;
  }

  TempFolder folder;
};

TEST_F(Secrets, AreNeitherShownNorStoredButTwoAreSeenToDiffer) {
  const Outcome first = measure_with("hunter2");
  EXPECT_THAT(first.out, HasSubstr(R"(--env HF_TOKEN="$HF_TOKEN" --env OMP_WAIT_POLICY=passive)"));
  measure_with("hunter3");
  const std::string reports = all_reports();
  EXPECT_THAT(first.out + first.err + reports + shell(folder, "cat h.db*").out,
              Not(HasSubstr("hunter")));
  EXPECT_THAT(shell(folder, "opscope compare 1 2 --db h.db").out,
              testing::ContainsRegex("HF_TOKEN.*hidden:[0-9a-f]{4}.*hidden:[0-9a-f]{4}"));
}

TEST_F(Secrets, ThatAnEarlierReleaseStoredAreNotShown) {
  measure_with("x");
  measure_with("y");
  SQLite::Database(folder / "h.db", SQLite::OPEN_READWRITE)
      .exec("UPDATE runs SET settings = json_set(settings, '$.env.HF_TOKEN', 'hunter' || id)");
  EXPECT_THAT(all_reports(), testing::AllOf(HasSubstr("HF_TOKEN"), Not(HasSubstr("hunter"))));
  EXPECT_EQ(shell(folder, "HF_TOKEN=hunter1 opscope history repeat 1 --db h.db").status, 0);
}

TEST_F(Secrets, RepeatTakesTheSameValueFromTheEnvironment) {
  shell(folder,
        "opscope run --device cpu --shape ic8ih8oc8kh3 --max-time 0.001 --env "
        "SCRIPTED_SLOWDOWN=1000");
  for (const char* variable : {"", "SCRIPTED_SLOWDOWN=2"}) {
    const Outcome refused = shell(folder, std::string(variable) + " opscope history repeat 1");
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("was given SCRIPTED_SLOWDOWN"));
  }
  EXPECT_THAT(shell(folder, "SCRIPTED_SLOWDOWN=1000 opscope history repeat 1").out,
              HasSubstr("takes 21.3 ms"));
}

TEST_F(Secrets, AreNotRepeatedAfterATypingMistake) {
  for (const std::string given : {"HF_TOKEN:hunter2", "'HF_TOKEN hunter2=='", "=hunter2"}) {
    const Outcome refused = shell(folder, "opscope run --preset quick --env " + given);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("NAME=VALUE"), Not(HasSubstr("hunter"))));
  }
}

TEST_F(Secrets, TheUserIsAskedUntilTheValueFits) {
  RunInfo run;
  run.settings.device.environment = concealed({{"HF_TOKEN", "right"}});
  EXPECT_FALSE(ask_for_variables(run, [](const auto&) { return std::nullopt; }));
  int asked = 0;
  EXPECT_TRUE(ask_for_variables(run, [&](const auto&) { return ++asked < 3 ? "wrong" : "right"; }));
  EXPECT_EQ(asked, 3);
  EXPECT_EQ(run.settings.device.environment.at("HF_TOKEN"), "right");
}

TEST_F(Secrets, AreAllButTheTuningVariables) {
  for (const char* name : {"OMP_NUM_THREADS", "ONEDNN_VERBOSE", "CUDA_VISIBLE_DEVICES", "CC"}) {
    EXPECT_FALSE(may_be_secret(name, "1")) << name;
  }
  for (const char* name : {"HF_TOKEN", "MY_SETTING", "TRITON_API_KEY", "omp_x", "CCX"}) {
    EXPECT_TRUE(may_be_secret(name, "1")) << name;
  }
  EXPECT_TRUE(may_be_secret("TRITON_CACHE", "redis://me:word@cache"));
  EXPECT_THAT(shell(folder, "opscope devices --env HF-TOKEN=hunter2").err,
              testing::AllOf(HasSubstr("HF-TOKEN"), Not(HasSubstr("hunter"))));
}

TEST_F(Secrets, TheDefaultHistoryIsItsOwnersAlone) {
  EXPECT_EQ(shell(folder,
                  "opscope run --device cpu --shape ic8ih8oc8kh3 --max-time 0.001 >&2;"
                  "stat -c %a data/opscope")
                .out,
            "700\n");
}

}  // namespace
}  // namespace opscope::test
