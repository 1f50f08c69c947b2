#include <fmt/format.h>

#include "engine/ops/table.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class KernelCli : public PlugInTest {
 protected:
  /// Each row of `opscope verify`. Those that it takes must pass, and it must take some odd shapes.
  void expect_verified(const std::string& options) const {
    const Outcome outcome = opscope("verify --format json " + options);
    ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    const json rows = json::parse(outcome.out).at("results");
    EXPECT_GT(rows.size(), all_operators().size());
    for (const json& row : rows) {
      EXPECT_THAT(row["status"], testing::AnyOf("ok", "inexact", "unsupported")) << row;
      EXPECT_THAT(row["name"].get<std::string>(), Not(ContainsRegex("(f32|u8): 0 odd"))) << row;
    }
  }

  std::string examples(const char* suffix) const {
    std::string options;
    for (const Operator* op : all_operators()) {
      const std::string file = fmt::format("my_{}.{}", op->name, suffix);
      EXPECT_EQ(shell(folder, fmt::format("opscope kernel new {} {}", op->name, file)).status, 0);
      options += " --kernel " + file;
    }
    return options;
  }

  /// Its last four rows are wrong where there are more than 32.
  static std::string edge_fault() {
    return c_matmul("multiply(); for (int64_t i = 32 * n; i < m * n; ++i) c[i] += 1;");
  }
};

class PythonCli : public KernelCli {
 protected:
  void SetUp() override {
    if (const std::string lack = lack_of("numpy, torch"); !lack.empty()) {
      GTEST_SKIP() << lack;
    }
  }
};

TEST_F(KernelCli, SmallErrorsInOneCornerAreNotTakenForLowPrecision) {
  const auto result =
      result_of("mine.c", c_matmul("multiply(); for (int i = 0; i < 12 * n; ++i) c[i] += 0.01f;"));
  expect_verdict(result, "wrong");
  EXPECT_THAT(result["reason"].get<std::string>(), testing::Not(testing::HasSubstr("precision")));
}

TEST_F(KernelCli, EveryExampleInCIsRight) {
  expect_verified(examples("c") + " --kernel-flags='-Wall -Wextra -Werror'");
}

TEST_F(PythonCli, EveryExampleInNumPyIsRight) {
  expect_verified(examples("py"));
}

TEST_F(PythonCli, TorchIsRightOnAllThatItTakes) {
  expect_verified("--impl torch --dtype f32,u8,s8");
}

TEST_F(KernelCli, TwoCommandsLeadFromNothingToAComparison) {
  EXPECT_EQ(shell(folder, "opscope kernel new matmul 'My Kernel.cpp'").status, 0);
  const json document = run("--kernel 'My Kernel.cpp' --max-time 0.02");
  const json& speedup = document["speedups"][0];
  EXPECT_EQ(speedup["baseline"], "onednn");
  EXPECT_EQ(speedup["variants"][0]["pairs"], 3);
  EXPECT_THAT(speedup["variants"][0]["name"].get<std::string>(), HasSubstr("my_kernel"));
  EXPECT_EQ(document["kernels"][0]["source"], slurp(folder / "My Kernel.cpp"));
  EXPECT_THAT(shell(folder, "opscope history show 1 --baseline-impl my_kernel").out,
              ContainsRegex("Speed-up over my_kernel\n.*onednn: (right and faster|no valid pair)"));

  const Outcome again = shell(folder, "opscope kernel new conv_fwd 'My Kernel.cpp'");
  EXPECT_EQ(again.status, 2);
  EXPECT_EQ(document["kernels"][0]["source"], slurp(folder / "My Kernel.cpp"));
}

TEST_F(KernelCli, TheCudaExamplesCompile) {
  if (shell(folder, "command -v nvcc").status != 0) {
    GTEST_SKIP() << "there is no nvcc";
  }
  for (const char* op : {"conv_fwd", "rowwise_encode"}) {
    shell(folder, fmt::format("opscope kernel new {0} {0}.cu", op));
    const Outcome outcome = opscope(fmt::format("run --kernel {}.cu", op));
    EXPECT_THAT(outcome.err, HasSubstr("does not run on cpu: it needs a GPU"));
  }
}

TEST_F(KernelCli, AWrongOutputSaysWhere) {
  const json errors = result_of("mine.c", edge_fault(), "", "matmul:m=36,n=20,k=9")["errors"];
  EXPECT_EQ(errors["wrong"], 4 * 20);
  EXPECT_EQ(errors["region"], "c[0, 32–35, 0–19]");
  EXPECT_THAT(errors["examples"][0].get<std::string>(), HasSubstr("c[0, 32, 0] is "));
  const json& rows = errors["pictures"][0]["rows"];
  EXPECT_EQ(rows.front(), std::string(20, '.'));
  EXPECT_EQ(rows.back(), std::string(20, '#'));
  EXPECT_THAT(shell(folder, "opscope history show 1").out,
              HasSubstr('|' + std::string(20, '#') + '|'));
}

TEST_F(KernelCli, VerifyShrinksAFailure) {
  folder.write("mine.c", edge_fault());
  const Outcome outcome = opscope("verify --kernel mine.c");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("matmul:m=33,n=1,k=1,dtype=f32.* wrong"));
}

TEST_F(KernelCli, FailuresInCHaveTheUsersFileAndLine) {
  folder.write("sub dir/mine.c",
               "#include <opscope/kernel.h>\n\nOPSCOPE_KERNEL(matmul) { return oops; }\n");
  const Outcome broken = opscope("run --kernel 'sub dir/mine.c'");
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.err, ContainsRegex("/sub dir/mine.c:3:[0-9]+: error: .*oops"));

  const std::string header = "#include <opscope/kernel.h>\n#include <stdexcept>\n";
  expect_verdict(
      result_of("mine.cpp",
                header + "OPSCOPE_KERNEL(matmul) {\n return OPSCOPE_FAIL(\"no luck\"); }"),
      "error", "/mine.cpp:4: no luck");
  expect_verdict(
      result_of("mine.cpp", header + "OPSCOPE_KERNEL(matmul) { throw std::range_error(\"far\"); }"),
      "error", "/mine.cpp:3: it threw: far");
  expect_verdict(result_of("mine.c", c_matmul(""), "--batch 2"), "unsupported", "no batches");
}

TEST_F(KernelCli, WhatIsNoKernelIsRefusedWithItsCause) {
  folder.write("none.c", "#include <opscope/kernel.h>\n");
  folder.write("bare.c", "int x;\n");
  folder.write("simd.c", c_matmul(""));
  folder.write("none.cpp", "");
  folder.write("junk.so", "no library");
  folder.write("huge.py", std::string(2 << 20, '#'));
  for (const auto& [options, cause] : std::map<std::string, std::string>{
           {"none.c", "no OPSCOPE_KERNEL with the name of an op"},
           {"bare.c", "was not built with #include <opscope/kernel.h>"},
           {"simd.c", "name of a built-in implementation"},
           {"none.c --kernel none.cpp", "would both be called none"},
           {"junk.so", "junk.so cannot be loaded"},
           {"huge.py", "larger than the limit of 1"},
           {"absent.c", "cannot read absent.c"},
           {"notes.txt", "must end in .py"},
           {"none.c --kernel-flags='$(touch made)'", "--kernel-flags"},
           {"none.c --env CC=no-such-cc", "needs the compiler no-such-cc"}}) {
    const Outcome outcome = opscope("run --kernel " + options);
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "made"));
}

TEST_F(KernelCli, ARunNamesTheStepsThatWereFound) {
  folder.write("typo.c", c_matmul("multiply();",
                                  "OPSCOPE_PREPARE(matmull) { return OPSCOPE_OK; }\n"
                                  "OPSCOPE_RELEASE(matmul) { return OPSCOPE_OK; }"));
  EXPECT_THAT(opscope("run --kernel typo.c --shape m=4,n=4,k=4 --max-time 0.005").err,
              HasSubstr("Steps found in typo: matmul, release_matmul.\n"));
}

TEST_F(KernelCli, AKernelThatWouldNeverRunIsNoSuccess) {
  folder.write("mine.c", c_matmul("multiply();"));
  folder.write("shy.c", c_matmul("return OPSCOPE_UNSUPPORTED(\"never\");"));
  for (const auto& [command, cause] :
       std::map<std::string, std::string>{{"run --kernel mine.c --shape ic4ih8oc4kh3",
                                           "no case for the kernel mine, which has matmul"},
                                          {"verify --kernel shy.c", "nothing was verified"}}) {
    const Outcome outcome = opscope(command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  expect_verdict(result_of("mine.c", c_matmul(""), "--dtype bf16"), "unsupported", "--dtype f32");
}

TEST_F(KernelCli, AKernelThatMostlyWaitsIsToldSo) {
  const json result = result_of("mine.c", c_matmul("multiply(); usleep(5000);"), "--max-time 0.3");
  EXPECT_THAT(result["warnings"].dump(), HasSubstr("mostly waiting"));
}

TEST_F(KernelCli, AnEditedHeaderIsCompiledAgain) {
  const std::string source =
      "\xEF\xBB\xBF" + c_matmul("multiply(); c[0] += OFFSET;", "#include \"my offset.h\"\r");
  folder.write("my offset.h", "#define OFFSET 0\n");
  expect_verdict(result_of("mine.c", source), "ok");
  folder.write("my offset.h", "#define OFFSET 1\n");
  expect_verdict(result_of("mine.c", source), "wrong");
}

TEST_F(KernelCli, AKernelBuiltAgainstTheFirstHeaderStillRuns) {
  folder.write("mine.c", c_matmul("multiply();"));
  ASSERT_EQ(shell(folder,
                  "cc -std=c99 -D_DEFAULT_SOURCE -O1 -shared -fPIC -fvisibility=hidden mine.c -o "
                  "mine.so -I" +
                      data_path("kernel-header-v1").string())
                .status,
            0);
  expect_verdict(
      run(fmt::format("--kernel mine.so --impl mine --shape {}", small_matmul))["results"][0],
      "ok");
  shell(folder, "echo >>mine.so");
  EXPECT_THAT(shell(folder, "opscope history repeat 1").err, HasSubstr("mine.so has changed"));
}

TEST_F(KernelCli, TheHistoryShowsEachEditAndRepeatsWhatWasStored) {
  const json first = result_of("mine.c", c_matmul("multiply();"));
  result_of("mine.c", c_matmul("multiply();\n  multiply();"));
  EXPECT_THAT(shell(folder, "opscope history trend " + first["key"].get<std::string>()).out,
              HasSubstr("mine was edited"));
  EXPECT_THAT(shell(folder, "opscope compare 1 2").out,
              HasSubstr("\n multiply();\n+  multiply();\n"));

  folder.write("mine.c", "no longer C");
  const Outcome repeated = shell(folder, "opscope history repeat 1 --format json");
  expect_verdict(json::parse(repeated.out)["results"][0], "ok");
}

TEST_F(KernelCli, AKernelMayIncludeAFileOfAnyName) {
  folder.write("kernel.c", c_matmul("multiply();"));
  expect_verdict(result_of("mine.c", "#include \"kernel.c\""), "ok");
}

TEST_F(KernelCli, ShardsOfTwoVersionsOfAKernelStayApart) {
  for (const std::string shard : {"1", "2"}) {
    result_of("mine.c", c_matmul("multiply(); // " + shard),
              fmt::format("--shape matmul:m=5,n=7,k=3 --shard {0}/2 --db {0}.db", shard));
  }
  ASSERT_EQ(shell(folder, "opscope history import 1.db 2.db").status, 0);
  EXPECT_EQ(json::parse(shell(folder, "opscope history list --format json").out)["runs"].size(), 2);
}

TEST_F(KernelCli, EachSideOfAbIsItsKernelAlone) {
  folder.write("old.c", c_matmul("multiply();"));
  folder.write("new.c", c_matmul("multiply(); usleep(3000);"));
  const Outcome outcome = opscope(fmt::format(
      "ab --shape {} --a='--kernel old.c' --b='--kernel new.c' --max-time 0.3 --threads 1",
      small_matmul));
  EXPECT_THAT(outcome.out, HasSubstr("implementation old → new")) << outcome.err;
  EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex("none →|algorithm")));
  EXPECT_THAT(outcome.out, HasSubstr("+multiply(); usleep(3000);"));
}

TEST_F(KernelCli, CodeRunsOnlyWhenTheUserNamesIt) {
  const std::string source = c_matmul("multiply();", R"(
    __attribute__((constructor)) static void loaded(void) { fclose(fopen("loaded", "w")); })");
  const auto has_run = [&] { return std::filesystem::remove(folder / "loaded"); };
  const std::string key = result_of("mine.c", source, "--db theirs.db")["key"];
  ASSERT_TRUE(has_run());

  EXPECT_EQ(opscope("presets save theirs --kernel mine.c --impl mine --shape " + key).status, 0);
  has_run();
  folder.write("shapes.csv", "op,m,n,k,impl\nmatmul,4,4,4,mine\nmatmul,5,4,4,torch\n");
  shell(folder,
        "opscope run --device cpu --max-time 0.01 --preset theirs --shapes shapes.csv --python "
        "./absent");
  shell(folder,
        "opscope history import theirs.db --db ours.db; opscope history show 1 --db ours.db");
  const Outcome refused = shell(folder, "opscope history repeat 1 --db ours.db");
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, ContainsRegex("imported.*mine.c.*--run-kernels"));
  EXPECT_FALSE(has_run());

  EXPECT_EQ(shell(folder, "opscope history repeat 1 --db ours.db --run-kernels").status, 0);
  EXPECT_TRUE(has_run());
}

TEST_F(KernelCli, NothingElseNeedsPython) {
  const std::string command = fmt::format(
      "opscope run --device cpu --python ./absent --max-time 0.01 --shape {}", small_matmul);
  const Outcome plain = shell(folder, command + " --best");
  EXPECT_EQ(plain.status, 0) << plain.err;
  EXPECT_THAT(plain.out, Not(HasSubstr("torch")));
  EXPECT_THAT(shell(folder, command + " --impl torch").err,
              ContainsRegex("cannot start .*absent.*--python"));
}

TEST_F(PythonCli, FailuresHaveTheUsersFileAndLine) {
  for (const auto& [source, cause] : std::map<std::string, std::string>{
           {"\ndef matmul(a, b)\n", "/mine.py:2: SyntaxError"},
           {"\n\nimport no_such_package\n",
            "/mine.py:3: ModuleNotFoundError.*no_such_package.*--python"},
           {"arrays = 'numpy'\ndef gemm(a, b): pass\n", "no function with the name of an op"},
           {"arrays = 'jax'\n", "`arrays` must be"},
           {"arrays = 'numpy'\ndtypes = ['f7']\ndef matmul(a, b): pass\n",
            "mine.py: unknown dtype"}}) {
    folder.write("mine.py", source);
    const Outcome outcome = opscope("run --kernel mine.py");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, ContainsRegex(cause));
  }
  const auto result = [&](const std::string& function) {
    return result_of("mine.py", "arrays = 'numpy'\n" + function);
  };
  expect_verdict(result("def matmul(a, b):\n x = 1\n return b @ a\n"), "error",
                 "/mine.py:4: ValueError");
  expect_verdict(result("def matmul(a, b): return (a @ b).T\n"), "error",
                 R"(/mine.py:2: it returned shape \(96, 48\) .* has shape \(48, 96\))");
  expect_verdict(result("def matmul(a, b, *, tile): pass\n"), "error",
                 "/mine.py:2: .*parameter `tile`");
  expect_verdict(result("def matmul(a, b): raise NotImplementedError('too odd')\n"), "unsupported",
                 "too odd");
}

TEST_F(PythonCli, AConvolutionTakesItsFieldsByNameAndIsToldOfOthers) {
  folder.write("mine.py", R"(import torch
def conv_fwd(x, w, *, stride_h, stride_w, pad_h, pad_w):
    assert not torch.backends.cudnn.allow_tf32 and torch.get_num_threads() == 1
    return torch.conv2d(x, w, None, (stride_h, stride_w), (pad_h, pad_w))
)");
  const std::string shape = " --shape n=2,c=4,h=9,w=9,k=5,r=3,s=3,stride_h=2,pad_w=1";
  const json results =
      run("--kernel mine.py --impl mine --threads 1" + shape + shape + ",dilation_h=2")["results"];
  expect_verdict(results[0], "ok");
  expect_verdict(results[1], "error", "dilation_h=2, which conv_fwd does not take");
}

TEST_F(PythonCli, PythonsCostIsStatedWhereItMatters) {
  const json results = run("--impl torch --shape m=2,n=2,k=2 --shape m=512,n=512,k=512")["results"];
  EXPECT_THAT(results[0]["warnings"].dump(), ContainsRegex("Python costs [0-9.]+ µs a call"));
  EXPECT_THAT(results[1]["warnings"].dump(), Not(HasSubstr("Python costs")));
}

TEST_F(PythonCli, TorchCompileWorks) {
  expect_verdict(
      result_of(
          "mine.py",
          "import torch\n@torch.compile(backend='aot_eager')\ndef matmul(a, b):\n return a @ b\n"),
      "ok");
}

TEST_F(KernelCli, VerifyFindsTheAlignedShapesThatAKernelTakesAndTriesANamedOne) {
  const auto verify = [&](const std::string& mistake, const std::string& options) {
    folder.write(
        "aligned.c",
        c_matmul("if (n % 64 || k % 64) return OPSCOPE_UNSUPPORTED(\"unaligned\"); multiply();" +
                 mistake));
    return opscope("verify --kernel aligned.c " + options);
  };
  const Outcome right = verify("", "");
  EXPECT_EQ(right.status, 0) << right.out << right.err;
  EXPECT_THAT(right.out, ContainsRegex("[1-9][0-9]* aligned shapes +aligned +ok"));
  EXPECT_EQ(verify("if (n % 3 == 0 || k % 3 == 0 || m % 3 == 0) c[0] = 9;", "").status, 1);
  EXPECT_EQ(verify("if (m == 77) c[0] = 9;", "").status, 0);
  EXPECT_EQ(verify("if (m == 77) c[0] = 9;", "--shape m=77,n=64,k=64").status, 1);
}

}  // namespace
}  // namespace opscope::test
