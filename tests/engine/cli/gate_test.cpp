// The exit statuses of --fail-above, on stored runs with made-up times.

#include <fmt/format.h>

#include "engine/history/history.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

class Gate : public PlugInTest {
 protected:
  using Change = std::function<void(opscope::Run&)>;

  /// Two runs of two cases that take 100 µs, but for the changes.
  Outcome between(const Change& to_a, const Change& to_b, const std::string& runs = "1 2") {
    const std::string file = fmt::format("h{}.db", ++histories_);
    for (const Change& change : {to_a, to_b}) {
      auto run = made_up_run({.shapes = {"ic8ih8oc8kh3", "ic9ih8oc8kh3"}},
                             [](const Case&) { return 100; });
      run.info.machine.merge(machine_facts());
      change(run);
      History(folder / file, History::Access::write).import(run);
    }
    return shell(folder, fmt::format("opscope compare --db {} {} --fail-above 10", file, runs));
  }

  static void as_it_is(opscope::Run& /*run*/) {}

  static Change second_is(Status status) {
    return [=](opscope::Run& run) { run.set_result(1, {.verdict = {status, "why"}}); };
  }

  static Change second_takes(const std::vector<float>& us) {
    return [=](opscope::Run& run) { run.set_result(1, made_up_result(us)); };
  }

 private:
  int histories_ = 0;
};

TEST_F(Gate, PassesWhatIsNoSlowerThanItAllows) {
  EXPECT_EQ(between(as_it_is, as_it_is).status, 0);
  EXPECT_EQ(between(as_it_is, second_takes({109, 109, 109, 109, 109})).status, 0);
  EXPECT_EQ(between(second_is(Status::wrong), as_it_is).status, 0);
  EXPECT_EQ(between(second_is(Status::unsupported), second_is(Status::unsupported)).status, 0);
}

TEST_F(Gate, FailsAnyFailureOfBWhateverAHad) {
  const Change lacks_it = [](opscope::Run& run) { run.cases[1].problem.layout = Layout::nhwc; };
  for (const Status status : {Status::wrong, Status::error}) {
    for (const Change& to_a :
         {Change(as_it_is), second_is(Status::unsupported), second_is(status), lacks_it}) {
      EXPECT_EQ(between(to_a, second_is(status)).status, 1);
    }
  }
  const Change beside_a_right_one_elsewhere = [](opscope::Run& run) {
    run.info.device_name = "Another CPU";
    run.cases[1].problem = run.cases[0].problem;
    run.cases[1].impl = "simd";
    second_is(Status::wrong)(run);
  };
  EXPECT_EQ(between(as_it_is, beside_a_right_one_elsewhere).status, 1);
}

TEST_F(Gate, FailsATimeThatIsLostOrShownToBeLonger) {
  const Change unmeasured = [](opscope::Run& run) { run.results[1].reset(); };
  for (const Change& to_b : {second_is(Status::unsupported), second_is(Status::skipped), unmeasured,
                             second_takes({120, 120, 120, 120, 120})}) {
    const Outcome outcome = between(as_it_is, to_b);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("Regression in run 2: .*c=9"));
  }
}

TEST_F(Gate, FailsATimeThatIsLostOnAnotherCpuBehindALibrarys) {
  const Change beside_the_library = [](opscope::Run& run) {
    run.cases[1].problem = run.cases[0].problem;
    run.cases[1].impl = "mine";
  };
  const Change refused_elsewhere = [&](opscope::Run& run) {
    beside_the_library(run);
    run.info.device_name = "Another CPU";
    second_is(Status::unsupported)(run);
  };
  EXPECT_EQ(between(beside_the_library, refused_elsewhere).status, 1);
}

TEST_F(Gate, HasNothingToJudgeInAnUnfinishedRunOrOneAgainstItself) {
  const Change killed = [](opscope::Run& run) { run.info.state = RunState::interrupted; };
  const Change one_round = [](opscope::Run& run) {
    run.set_result(0, made_up_result({1000}));
    run.set_result(1, made_up_result({1000}));
  };
  EXPECT_EQ(between(as_it_is, killed).status, 2);
  EXPECT_EQ(between(killed, as_it_is).status, 2);
  EXPECT_EQ(between(as_it_is, one_round).status, 2);
  EXPECT_EQ(between(as_it_is, as_it_is, "1 1").status, 2);
}

TEST_F(Gate, DoesNotPassByTheLibraryAloneWhenAKernelIsRenamedOrLeftOut) {
  const auto with_kernel = [](const char* name) -> Change {
    return [=](opscope::Run& run) {
      run.info.settings.device.plug_ins.files = {{.name = name, .path = name + std::string(".c")}};
      run.cases[1].impl = name;
    };
  };
  EXPECT_EQ(between(with_kernel("old"), with_kernel("old")).status, 0);
  EXPECT_EQ(between(as_it_is, with_kernel("new")).status, 0);
  for (const Change& to_b : {with_kernel("new"), Change(as_it_is)}) {
    const Outcome outcome = between(with_kernel("old"), to_b);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("run 2 lacks the kernel old"));
  }
}

TEST_F(Gate, NamesWhatIsUndecidedAndTheCommandThatSettlesIt) {
  const Change disturbed = [](opscope::Run& run) { run.results[1]->disturbed = true; };
  for (const Change& to_b :
       {second_takes({112, 112, 112, 112, 112}), second_takes({90, 110, 125, 140, 160}),
        second_takes({1000}), disturbed}) {
    const Outcome outcome = between(as_it_is, to_b);
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.err, testing::ContainsRegex("Undecided in run 2: .*c=9"));
    EXPECT_THAT(outcome.err, HasSubstr("opscope compare 1 2 --settle --fail-above 10 --db h"));
  }
  // These set-ups are alike, and in turns that is shown.
  EXPECT_EQ(shell(folder, "opscope compare 1 2 --settle --fail-above 10 --db h1.db").status, 0);
}

TEST_F(Gate, SaysWhatToDoWhenEveryCaseWasDisturbed) {
  const Outcome outcome = between(as_it_is, [](opscope::Run& run) {
    for (std::optional<Result>& result : run.results) {
      result->disturbed = true;
    }
  });
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("Close the other program"));
}

TEST_F(Gate, TheWorstOfSeveralRunsDecides) {
  EXPECT_EQ(between(as_it_is, second_is(Status::wrong), "1 2 1").status, 1);
  EXPECT_EQ(between(as_it_is, second_takes({1000}), "1 1 2").status, 2);
}

TEST_F(Gate, FailsAKernelThatHasDroppedAnOp) {
  const std::string add = R"(OPSCOPE_KERNEL(add) {
    for (int i = 0; i < 64; ++i) ((float*)call->output.data)[i] =
        ((float*)call->inputs[0].data)[i] + ((float*)call->inputs[1].data)[i];
    return OPSCOPE_OK; })";
  folder.write("old/mine.c", c_matmul("multiply();", add));
  folder.write("new/mine.c", c_matmul("multiply();"));
  const std::string shapes =
      " --max-time 0.01 --shape matmul:m=8,n=8,k=8 --shape add:rows=8,cols=8";
  opscope("run --kernel old/mine.c" + shapes);
  opscope("run --kernel new/mine.c" + shapes);
  const Outcome stored = shell(folder, "opscope compare 1 2 --fail-above 1000000");
  EXPECT_EQ(stored.status, 1);
  EXPECT_THAT(stored.err, HasSubstr("the kernel no longer has this op"));
  const Outcome paired = opscope(
      "ab --a='--kernel old/mine.c' --b='--kernel new/mine.c' --fail-above 1000000" + shapes);
  EXPECT_EQ(paired.status, 1);
  EXPECT_THAT(paired.err, testing::ContainsRegex("Regression.*add:rows=8"));
}

}  // namespace
}  // namespace opscope::test
