// The real command line, with a worker whose kernels have planted faults.

#include <fmt/format.h>

#include "engine/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/planted_faults.h"

namespace opscope::test {
namespace {

using Json = nlohmann::json;
using testing::Contains;
using testing::Not;

class Workers : public testing::Test {
 protected:
  /// A run of the fault between two sound cases.
  static std::string run_with(Fault fault, const std::string& options = "") {
    const bool on_gpu = fault == Fault::sticky_gpu_error;
    std::string command = fmt::format("opscope run --device {} --format json {}",
                                      on_gpu ? "cuda:0" : "cpu --impl faulty", options);
    for (const Fault each : {Fault::none, fault, Fault::none_either}) {
      command += fmt::format(" --shape sub_scale_sum:rows=1,cols={}", static_cast<int>(each));
    }
    return command + (options.find("--max-time") == std::string::npos ? " --max-time 0.01" : "");
  }

  /// `wait_for COMMAND` repeats it until it succeeds, and `workers` lists those of this folder.
  Outcome run(const std::string& script) const {
    return shell(folder, "export OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER R"(; ulimit -c 0
        wait_for() { for i in $(seq 1000); do "$@" && return; sleep 0.02; done; echo gave up; }
        workers() { for p in /proc/[0-9]*; do
          [ $p/cwd -ef . ] && [ $p/exe -ef $OPSCOPE_WORKER ] && echo ${p#/proc/}; done; true; }
        no_workers() { [ -z "`workers`" ]; }
        )" + script + '\n');
  }

  Json json(const std::string& script, int status) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return Json::parse(outcome.out);
  }

  static std::vector<std::string> warnings_of(const Json& result) { return result.at("warnings"); }

  static void expect_whole(const Json& result) {
    EXPECT_EQ(result.at("status"), "ok") << result.at("reason");
    EXPECT_EQ(result.at("provisional"), false);
  }

  TempFolder folder;
};

TEST_F(Workers, ALimitOnSharedMemoryIsAnErrorThatNamesIt) {
  // The limits are set in a namespace of the test's own, and so bear on nothing else.
  const auto under = [](const std::string& limit, const std::string& command) {
    return fmt::format("unshare --ipc --map-root-user sh -c 'echo 1 >/proc/sys/kernel/{} && {}'",
                       limit, command);
  };
  if (run(under("shmmax", "true")).status != 0) {
    GTEST_SKIP() << "this system lets no user make an IPC namespace";
  }
  for (const std::string limit : {"shmmax", "shmall", "shmmni"}) {
    const Json result = json(under(limit,
                                   "opscope run --device cpu --impl simd --format json --max-time "
                                   "0.01 --shape add:rows=512,cols=1024"),
                             1)["results"][0];
    EXPECT_EQ(result["status"], "error");
    EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("kernel." + limit));
  }
}

TEST_F(Workers, ALibraryThatGoesWrongAfterItsCheckLosesItsTime) {
  const Json result = json(run_with(Fault::wrong_later), 1)["results"][1];
  EXPECT_EQ(result["status"], "wrong");
  EXPECT_THAT(result["reason"].get<std::string>(), HasSubstr("not after the last round"));
  EXPECT_TRUE(result["median_us"].is_null());
}

struct Planted {
  Fault fault;
  const char* cause;
};

class FatalFault : public Workers, public testing::WithParamInterface<Planted> {};

TEST_P(FatalFault, CostsThatCaseAloneAndIsNotWalkedIntoAgain) {
  const bool hangs = GetParam().fault == Fault::hang || GetParam().fault == Fault::hang_later;
  const Json run_json = json(run_with(GetParam().fault, hangs ? "--timeout 0.5" : ""), 1);
  EXPECT_EQ(run_json["run"]["state"], "finished");
  const Json& results = run_json["results"];
  EXPECT_EQ(results[1]["status"], "error");
  EXPECT_THAT(results[1]["reason"].get<std::string>(), HasSubstr(GetParam().cause));
  for (const Json& sound : {results[0], results[2]}) {
    expect_whole(sound);
    EXPECT_THAT(warnings_of(sound), Not(Contains(HasSubstr("worker"))));
  }
  EXPECT_THAT(run("opscope history resume latest").err, HasSubstr("has measured all of its cases"));
  EXPECT_EQ(run("workers").out, "");
}

INSTANTIATE_TEST_SUITE_P(
    , FatalFault,
    testing::Values(Planted{Fault::segfault, "SIGSEGV"}, Planted{Fault::segfault_later, "SIGSEGV"},
                    Planted{Fault::abort, "SIGABRT"}, Planted{Fault::exit, "exited with status 0"},
                    Planted{Fault::out_of_memory_kill, "memory ran out"},
                    Planted{Fault::hang, "silent for 0.5 s"}, Planted{Fault::hang_later, "it hung"},
                    Planted{Fault::crash_in_planning, "SIGABRT"},
                    Planted{Fault::sticky_gpu_error, "illegal memory access"}),
    [](const auto& test) { return std::to_string(test.index); });

TEST_F(Workers, ACaseIsNotBlamedForOneDeath) {
  const Json result = json(run_with(Fault::crashes_once), 0)["results"][1];
  expect_whole(result);
  EXPECT_THAT(warnings_of(result), Contains(HasSubstr("fresh worker: its worker crashed")));
}

TEST_F(Workers, ADeviceThatCannotBeOpenedAgainInterruptsTheRunAndBlamesNoCase) {
  const Outcome broken = run("FAULTY_STAYS_BROKEN=1 " + run_with(Fault::crashes_once));
  EXPECT_THAT(broken.err, HasSubstr("cpu cannot be opened: it needs a reset"));
  EXPECT_EQ(Json::parse(broken.out)["run"]["state"], "interrupted");
  const Json results = json("opscope history resume latest --format json", 0)["results"];
  ASSERT_EQ(results.size(), 3);
  std::ranges::for_each(results, expect_whole);
}

TEST_F(Workers, GetEveryCpuAlsoWhereOpenMpPinsTheirParent) {
  const auto cpus = [&](const std::string& variables) {
    return json(variables + " opscope devices --format json",
                0)["devices"][0]["machine"]["logical_cpus"];
  };
  EXPECT_EQ(cpus("OMP_PROC_BIND=true"), cpus(""));
  EXPECT_EQ(cpus("OMP_PLACES=threads"), cpus(""));
}

TEST_F(Workers, AnotherAlgorithmThatIsRightIsUsedWithAWarning) {
  for (const auto& [fault, cause] : {Planted{Fault::first_algorithm_crashes, "SIGSEGV"},
                                     Planted{Fault::first_algorithm_is_wrong, "is 99"}}) {
    const Json result = json(run_with(fault), 0)["results"][1];
    expect_whole(result);
    EXPECT_EQ(result["algorithm"], "second");
    EXPECT_THAT(warnings_of(result),
                Contains(testing::AllOf(HasSubstr("choice, first, failed"), HasSubstr(cause))));
  }
}

TEST_F(Workers, AnErrorOfALibraryCountsAsACrash) {
  const Json result = json(run_with(Fault::first_algorithm_errs), 0)["results"][1];
  EXPECT_EQ(result["status"], "ok");
  EXPECT_THAT(warnings_of(result), Contains(HasSubstr("failed: its memory is damaged")));
}

TEST_F(Workers, AnAlgorithmThatWasAskedForIsNotReplaced) {
  const Json results = json(run_with(Fault::first_algorithm_crashes, "--explore"), 1)["results"];
  EXPECT_EQ(results[1]["status"], "error");
  EXPECT_EQ(results[2]["algorithm"], "second");
}

TEST_F(Workers, AWorkerKilledFromOutsideCostsNoCase) {
  const Json results = json(run_with(Fault::prints, "--max-time 0.5") + R"( 2>err &
      wait_for grep -q chatter err; kill -9 `workers`; wait $!)",
                            0)["results"];
  int measured_again = 0;
  for (const Json& result : results) {
    expect_whole(result);
    EXPECT_EQ(result["rounds"], 5);
    measured_again += result["warnings"].dump().find("SIGKILL") == std::string::npos ? 0 : 1;
  }
  EXPECT_EQ(measured_again, 1);
}

TEST_F(Workers, ASignalStopsAHungLaunch) {
  const Json stopped = json(run_with(Fault::hang, "--timeout 1000") +
                                " & wait_for test -s hanging; kill -TERM $!; wait $!",
                            130);
  EXPECT_EQ(stopped["run"]["state"], "stopped");
  EXPECT_EQ(stopped["results"].size(), 1);
  EXPECT_EQ(run("workers").out, "");
}

TEST_F(Workers, NoneOutlivesItsKilledParentWhetherHungOrPaused) {
  const Outcome outcome = run(run_with(Fault::hang, "--timeout 1000") + R"( &
      wait_for test -s hanging; workers | wc -l; kill -9 $!; wait_for no_workers)");
  EXPECT_EQ(outcome.out, "2\n");
}

TEST_F(Workers, WhatAKernelPrintsStaysOutOfTheOutput) {
  const Outcome outcome = run(run_with(Fault::prints));
  EXPECT_TRUE(Json::accept(outcome.out));
  EXPECT_THAT(outcome.err, HasSubstr("chatter"));
}

TEST_F(Workers, TheirEnvironmentIsStoredAndRepeatedButNotFromAnImport) {
  json(run_with(Fault::prints, "--env 'OMP_GREETING=a b=c' --isa sse4"), 0);
  const Json repeated = json("opscope history repeat latest --format json", 0)["run"];
  EXPECT_EQ(repeated["versions"]["faulty"], "a b=c");
  EXPECT_EQ(repeated["machine"]["simd"], "sse4");
  EXPECT_EQ(repeated["host"], "");
  EXPECT_THAT(run("opscope history show latest").out, HasSubstr("held to sse4, OMP_GREETING=a"));
  const std::string listed = run("opscope history list --format csv").out;
  EXPECT_THAT(listed, HasSubstr(",memory_budget,cpu,host,logical_cpus,onednn,"));
  EXPECT_THAT(listed, HasSubstr(repeated["machine"]["host"].dump()));
  EXPECT_THAT(listed, HasSubstr(R"("OMP_GREETING=a b=c")"));
  EXPECT_THAT(run("opscope history import data/opscope/history.db --db other.db &&"
                  " opscope history repeat latest --db other.db")
                  .err,
              HasSubstr("was imported"));
  EXPECT_THAT(run(run_with(Fault::prints, "--env NOVALUE")).err, HasSubstr("NAME=VALUE"));
}

TEST_F(Workers, TensorsOnAGpuAreCheckedThroughTheirWorker) {
  const Json results = json(
      "opscope run --device cuda:0 --max-time 0.001 --format json"
      " --shape n=4,c=64,h=16,w=16,k=32,r=3,s=3,pad_h=1,dtype=s8,layout=nhwc"
      " --shape max_pool:n=2,c=5,h=40,w=40,r=2,s=2,dtype=s8 --shape quantize_int8:n=1,c=2,h=3,w=50"
      " --shape rowwise_encode:rows=3,cols=20,bitwidth=2,random=1",
      0)["results"];
  ASSERT_EQ(results.size(), 4);
  std::ranges::for_each(results, expect_whole);
  EXPECT_EQ(results[0]["check"], "sampled+projected");
}

TEST_F(Workers, TensorCoresThatBreakTheGpuCostAWarningAndNotTheResult) {
  // It has more tiles than are tried one by one.
  const Json result = json(
      "FAULTY_TENSOR_CORES=trap opscope run --device cuda:0 --max-time 0.001 --format json"
      " --shape conv_bwd_weights:n=2,c=8,h=9,w=9,k=8,r=1,s=1,dtype=s16",
      0)["results"][0];
  EXPECT_EQ(result["status"], "ok");
  EXPECT_EQ(result["algorithm"], "plain:dp2a");
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("an illegal instruction"));
}

TEST_F(Workers, ExploringListsTheTilesOfOurGpuKernelsAndThePlainOne) {
  const Json results = json(
      "opscope run --device cuda:0 --explore --max-time 0.001 --format json"
      " --shape n=1,c=16,h=3,w=3,k=8,r=1,s=1,dtype=s8",
      0)["results"];
  std::vector<std::string> names;
  for (const Json& result : results) {
    names.push_back(result["algorithm"]);
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("mma:64x64", "mma:128x64", "mma:128x128",
                                                   "mma:96x128", "mma:96x64", "plain:dp4a"));
}

TEST_F(Workers, AMissingWorkerIsNamed) {
  EXPECT_THAT(run("OPSCOPE_WORKER=/absent opscope devices").err, HasSubstr("cannot start /absent"));
}

}  // namespace
}  // namespace opscope::test
