// What belongs to a user's kernel: its headers, its modules, and the processes that it starts.

#include <fmt/format.h>

#include "tests/support/expect.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

class KernelCompanions : public PlugInTest {
 protected:
  /// Starts `command`, and sends it the signal once the file `started` names a process. Returns
  /// whether that process then ends.
  bool ends_with_opscope(const std::string& command, const char* signal) const {
    return shell(folder, fmt::format(R"(rm -f started; opscope {} --device cpu >/dev/null 2>&1 &
        until [ -s started ] || ! kill -0 $!; do sleep 0.02; done
        kill -{} $!; wait; left=$(cat started) || exit 1
        for i in $(seq 1000); do grep -qs '^State:.[RSTD]' /proc/$left/status || exit 0; sleep 0.02; done
        kill -9 $left; exit 1)",
                                     command, signal))
               .status == 0;
  }

  nlohmann::json repeated() const {
    return nlohmann::json::parse(shell(folder, "opscope history repeat 1 --format json").out);
  }
};

TEST_F(KernelCompanions, HeadersAreStoredHashedAndRepeated) {
  folder.write("k/parts/outer.h", "#pragma once\n#include \"../../common/inner.h\"\n");
  folder.write("common/inner.h", "#define OFFSET 0\n");
  const std::string source = c_matmul("multiply(); c[0] += OFFSET;", "  # include <parts/outer.h>");
  expect_verdict(result_of("k/mine.c", source), "ok");
  folder.write("common/inner.h", "#define OFFSET 1\n");
  expect_verdict(result_of("k/mine.c", source), "wrong");
  EXPECT_THAT(shell(folder, "opscope compare 1 2").out,
              testing::AllOf(HasSubstr("mine was edited"), HasSubstr("+#define OFFSET 1")));
  shell(folder, "rm -r k common cache");
  const nlohmann::json again = repeated();
  expect_verdict(again["results"][0], "ok");
  EXPECT_EQ(again["kernels"][0]["companions"]["../common/inner.h"], "#define OFFSET 0\n");
}

TEST_F(KernelCompanions, AHeaderThatAFlagAlsoLeadsToIsIncludedOnce) {
  folder.write("inc/p.h", "#pragma once\nstruct P { int x; };\n");
  expect_verdict(
      result_of("mine.c", c_matmul("multiply();", "#include \"inc/p.h\"\n#include <p.h>"),
                "--kernel-flags=-Iinc"),
      "ok");
}

TEST_F(KernelCompanions, AChangeInAHeaderThatOnlyAFlagLeadsToIsAChangeOfTheSetUp) {
  const auto runtime_with = [&](const char* header) {
    folder.write("elsewhere/p.h", "#include \"../further/q.h\"\n");
    folder.write("further/q.h", header);
    folder.write("k/mine.c", c_matmul("multiply();", "#include <p.h>"));
    return run(fmt::format(
                   "--kernel k/mine.c --impl mine --kernel-flags='-I. -I elsewhere' --shape {}",
                   small_matmul))
        .at("run")
        .at("machine");
  };
  const nlohmann::json first = runtime_with("#define TILE 1\n");
  EXPECT_EQ(runtime_with("#define TILE 1\n"), first);
  EXPECT_NE(runtime_with("#define TILE 2\n"), first);
  EXPECT_THAT(shell(folder, "opscope compare 1 3").out,
              testing::ContainsRegex("headers [0-9a-f]{16}.*headers [0-9a-f]{16}"));
}

TEST_F(KernelCompanions, AnErrorInAHeaderNamesTheUsersFile) {
  folder.write("part.h", "\nint x = oops;\n");
  folder.write("mine.c", c_matmul("", "#include \"part.h\""));
  EXPECT_THAT(opscope("run --kernel mine.c").err, HasSubstr((folder / "part.h:2:").string()));
}

TEST_F(KernelCompanions, ModulesAreRepeatedAndOnlyTheirFunctionsAreTheUsers) {
  if (const std::string lack = lack_of("numpy"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  folder.write("k/package/__init__.py", "from .product import matmul\n");
  folder.write("k/package/product.py",
               "import plain.zero as z\ndef matmul(a, b): return a @ b + z.ZERO\n");
  folder.write("k/plain/zero.py", "ZERO = 0\n");
  folder.write("k/mine.py",
               "from numpy import add\nfrom package import (\n matmul)\narrays = 'numpy'\n");
  const nlohmann::json first = run("--kernel k/mine.py --impl mine --max-time 0.001");
  EXPECT_EQ(first["results"].size(), 3U);
  folder.write("k/plain/zero.py", "ZERO = 1\n");
  expect_verdict(repeated()["results"][0], "ok");
  shell(folder, "rm -r k");
  expect_verdict(repeated()["results"][0], "ok");
}

TEST_F(KernelCompanions, ACompilerAndWhatAKernelForksEndWithOpscope) {
  permissions(folder.write("cc", "#!/bin/sh\nsleep 1000 & echo $! >started; wait\n"),
              std::filesystem::perms::owner_all);
  folder.write("mine.c", c_matmul(R"(if (fork() == 0) { FILE* file = fopen("started", "w");
      fprintf(file, "%d", getpid()); fclose(file); } pause();)"));
  for (const char* signal : {"TERM", "KILL"}) {
    EXPECT_TRUE(ends_with_opscope("run --kernel mine.c --env CC=./cc", signal)) << signal;
    EXPECT_TRUE(ends_with_opscope("run --kernel mine.c", signal)) << signal;
  }
}

TEST_F(KernelCompanions, VerifyNamesEachStepAndKeepsItsRowsWhenItIsStopped) {
  folder.write("mine.c",
               c_matmul(R"(fclose(fopen("started", "w")); pause();)", R"(OPSCOPE_KERNEL(add) {
      memset(call->output.data, 0, 4); return OPSCOPE_UNSUPPORTED("not yet"); })"));
  const Outcome outcome = shell(folder, R"(opscope verify --kernel mine.c --device cpu &
      until [ -e started ] || ! kill -0 $!; do sleep 0.02; done; kill $!; wait $!)");
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.err, HasSubstr("Trying mine's matmul in f32"));
  EXPECT_THAT(outcome.out, HasSubstr("not yet"));
}

}  // namespace
}  // namespace opscope::test
