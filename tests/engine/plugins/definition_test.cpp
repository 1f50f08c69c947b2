// Operators of the user's own, through the real program.

#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

using testing::HasSubstr;

constexpr const char* numpy_definition = R"(import numpy as np
arrays = "numpy"
sizes = {"rows": 40, "cols": 24}
inputs = {"x": "rows cols", "i": "rows", "keep": "cols"}
def make_inputs(rows, cols):
    return {"i": np.random.randint(rows, size=rows), "keep": np.arange(cols) % 3 > 0}
def reference(x, i, keep):
    y = x[i] * keep
    return y, y.argmax(-1), y.sum()
)";

constexpr const char* pick_in_c = R"(#include <opscope/kernel.h>
OPSCOPE_KERNEL(pick) {
  const int64_t rows = opscope_size(call, "rows", 0), cols = opscope_size(call, "cols", 0);
  const float* x = call->inputs[0].data;
  const int64_t* i = call->inputs[1].data;
  const uint8_t* keep = call->inputs[2].data;
  float *y = call->outputs[0].data, *sum = call->outputs[2].data;
  int64_t* best = call->outputs[1].data;
  *sum = 0;
  for (int64_t r = 0; r < rows; ++r, y += cols) {
    best[r] = 0;
    for (int64_t c = 0; c < cols; ++c) {
      *sum += y[c] = x[i[r] * cols + c] * keep[c];
      if (y[c] > y[best[r]]) best[r] = c;
    }
    LAST
  }
  return OPSCOPE_OK;
}
)";

class Definitions : public PlugInTest {
 protected:
  void SetUp() override {
    if (const std::string lack = lack_of("numpy"); !lack.empty()) {
      GTEST_SKIP() << lack;
    }
    folder.write("pick.py", numpy_definition);
  }

  nlohmann::json in_c(const std::string& last) const {
    return result_of("mine.c", "#define LAST " + last + '\n' + pick_in_c, "--define pick.py",
                     "pick");
  }

  /// With `from` replaced in the definition.
  void edit(const std::string& from, const std::string& to) const {
    std::string text = numpy_definition;
    folder.write("pick.py", text.replace(text.find(from), from.size(), to));
  }
};

TEST_F(Definitions, AKernelInCGetsIndicesAndMasksAndWritesSeveralOutputs) {
  const nlohmann::json result = in_c("");
  expect_verdict(result, "ok");
  EXPECT_EQ(result["check"], "full");
  EXPECT_EQ(result["check_elements"], 40 * 24 + 40 + 1);
  EXPECT_EQ(result["bytes"], 2 * 4 * 40 * 24 + 2 * 8 * 40 + 24 + 4);

  const nlohmann::json wrong = in_c("if (r >= 36) y[1] += 1;");
  expect_verdict(wrong, "wrong");
  EXPECT_EQ(wrong["errors"]["region"], "y0[36–39, 1]");
  expect_verdict(in_c("best[r] += (int64_t)(r == 7) << 32;"), "wrong", R"(y1\[7\])");
  expect_verdict(in_c("((int64_t*)i)[r] |= (int64_t)(r == 9) << 40; ((int32_t*)i)[2 * r] = 0;"),
                 "error");
}

TEST_F(Definitions, TheWholeOfALargeOutputIsCompared) {
  expect_verdict(
      result_of("mine.c", std::string("#define LAST if (r == 1234) y[77] += 1;\n") + pick_in_c,
                "--define pick.py", "pick:rows=3000,cols=200"),
      "wrong", R"(y0\[1234, 77\])");
}

TEST_F(Definitions, TheReferenceIsTheBaselineOfASweep) {
  ASSERT_EQ(shell(folder, "opscope kernel new pick.py mine.py").status, 0);
  const nlohmann::json document =
      run("--define pick.py --kernel mine.py --shape pick:rows=8:32:x2 --max-time 0.01");
  ASSERT_EQ(document["results"].size(), 6);
  EXPECT_EQ(document["run"]["failures"], 0);
  EXPECT_EQ(document["speedups"][0]["title"], "Speed-up over reference");
  EXPECT_EQ(document["definitions"][0]["source"], numpy_definition);
  // What another program has disturbed gets no share of the limit.
  const nlohmann::json& first = document["results"][0];
  EXPECT_TRUE(first["gflops"].is_number() && first["gbps"].is_number());
  EXPECT_TRUE(first["roof_percent"].is_number() || first.at("disturbed") == true ||
              document["ceilings"].value("disturbed", false));
}

TEST_F(Definitions, AStoredRunOpensWithoutPythonAndRepeatsItsOwnDefinition) {
  const nlohmann::json first = run("--define pick.py --shape pick --max-time 0.01");
  expect_verdict(first["results"][0], "ok");
  std::filesystem::remove(folder / "pick.py");
  const Outcome shown =
      shell(folder, "p=$(command -v opscope); PATH= $p history show 1 --format json");
  EXPECT_EQ(nlohmann::json::parse(shown.out)["results"], first["results"]);
  const Outcome again = shell(folder, "opscope history repeat 1 --format json");
  ASSERT_EQ(again.status, 0) << again.err;
  EXPECT_EQ(nlohmann::json::parse(again.out)["results"][0]["key"], first["results"][0]["key"]);
}

TEST_F(Definitions, TwoOfOneNameAreNeverComparedAsOne) {
  const std::string key = run("--define pick.py --shape pick --max-time 0.01")["results"][0]["key"];
  edit("x[i] * keep", "x[i] + keep");
  run("--define pick.py --shape pick --max-time 0.01");
  const Outcome compared = shell(folder, "opscope compare 1 2 --fail-above 10");
  EXPECT_EQ(compared.status, 2);
  EXPECT_THAT(compared.out, HasSubstr("unmatched"));
  EXPECT_THAT(compared.out, HasSubstr("pick has another definition"));
  EXPECT_THAT(opscope("cases --define pick.py --shape " + key).err,
              HasSubstr("another definition of pick"));
}

TEST_F(Definitions, TwoKernelsTakeTurnsAndAWrongOneFailsTheGate) {
  folder.write("old.c", std::string("#define LAST\n") + pick_in_c);
  folder.write("new.c", std::string("#define LAST y[0] += 1;\n") + pick_in_c);
  const Outcome outcome = opscope(
      "ab --define pick.py --shape pick --a='--kernel old.c' --b='--kernel new.c' --max-time 0.01 "
      "--fail-above 10");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("wrong"));
}

TEST_F(Definitions, VerifyShrinksAFailure) {
  folder.write("mine.c", std::string("#define LAST if (r > 4) y[0] += 1;\n") + pick_in_c);
  const Outcome outcome = opscope("verify --define pick.py --kernel mine.c");
  EXPECT_EQ(outcome.status, 1) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("pick:rows=6,cols=1,"));
}

TEST_F(Definitions, AnIndexThatIsKeptFromTheFirstLaunchIsFound) {
  folder.write("mine.py", R"(arrays = "numpy"
seen = [None, None]
def pick(x, i, keep):
    if seen[0] is not i:
        seen[:] = i, i.copy()
    y = x[seen[1]] * keep
    return y, y.argmax(-1), y.sum()
)");
  expect_verdict(run("--define pick.py --kernel mine.py --impl mine --shape pick")["results"][0],
                 "wrong", "other values at the same addresses");
}

TEST_F(Definitions, ASizeCannotBeTunedAndTwoModulesOfOneNameAreRefused) {
  folder.write("mine.py", "arrays = 'numpy'\ndef pick(x, i, keep, rows): pass\n");
  EXPECT_THAT(opscope("run --define pick.py --kernel mine.py --tune rows=1,2 --shape pick").out,
              HasSubstr("under another name"));
  for (const std::string name : {"one", "two"}) {
    std::filesystem::create_directory(folder / name);
    folder.write(name + "/helper.py", "name = '" + name + "'\n");
    folder.write((std::filesystem::path(name) / (name + ".py")).string(),
                 std::string("import helper\n") + numpy_definition);
  }
  EXPECT_THAT(opscope("cases --define one/one.py --define two/two.py").err,
              HasSubstr("each have a helper.py"));
}

TEST_F(Definitions, EachMistakeNamesItsFileAndLine) {
  struct Mistake {
    std::string from;
    std::string to;
    std::string message;
  };
  for (const auto& [from, to, message] : std::vector<Mistake>{
           {"import numpy as np", "import no_such_package", "pick.py:1: ModuleNotFoundError"},
           {"x[i] * keep", "x[i] * kept", "pick.py:8: NameError"},
           {"x[i] * keep", "x[i] * np.random.rand()", "pick.py:7: the reference is random"},
           {"x[i] * keep", "np.log(x)", "pick.py:7: in float64, the reference gives y0["},
           {"x[i] * keep", "__import__('os').abort()", "pick.py: the definition's worker crashed"},
           {"\"rows\": 40", "\"rows\": 0", "pick.py:4: the axis `rows` of x is 0"},
           {"\"rows\": 40", R"("rows": 40, "threads": 2)", "pick.py:3: opscope uses the name"},
           {"rows cols", "rows columns", "pick.py:4: the axis `columns` of x"},
           {"rows cols", "rows, cols", "pick.py:4: put spaces between x's axes"},
           {"def make_inputs", "def make_input", "pick.py:5: `make_input` would never be called"},
           {"size=rows", "size=3", "pick.py:5: make_inputs gives i as (3,)"},
           {"y, y.argmax(-1), y.sum()", "None", "pick.py:7: the reference must return an array"},
           {"def reference", "def referenz", "pick.py:1: a definition needs a function"}}) {
    edit(from, to);
    const Outcome outcome = opscope("run --define pick.py --shape pick --max-time 0.001");
    EXPECT_NE(outcome.status, 0) << to;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(message));
  }
}

TEST_F(Definitions, ItRunsOnlyWhenItIsNamed) {
  EXPECT_THAT(opscope("run --shape pick:rows=4").err, HasSubstr("unknown op"));
  EXPECT_THAT(opscope("run --kernel pick.py").err, HasSubstr("give it to --define"));
  EXPECT_THAT(opscope("presets save mine --define pick.py --shape pick").err,
              HasSubstr("never runs code"));
  EXPECT_THAT(opscope("run --define pick.py --preset quick").err, HasSubstr("no case of your op"));
  run("--define pick.py --shape pick --max-time 0.001 --db theirs.db");
  const Outcome repeated =
      shell(folder, "opscope history import theirs.db && opscope history repeat 1");
  EXPECT_EQ(repeated.status, 2);
  EXPECT_THAT(repeated.err, testing::ContainsRegex("runs code from its author.*pick.py"));
}

class TorchDefinitions : public PlugInTest {
 protected:
  void SetUp() override {
    if (const std::string lack = lack_of("torch"); !lack.empty()) {
      GTEST_SKIP() << lack;
    }
  }
};

TEST_F(TorchDefinitions, ThreeCommandsSetAKernelAgainstTheReferenceAndItsCompiledForm) {
  ASSERT_EQ(
      shell(folder, "opscope define new fused.py && opscope kernel new fused.py mine.py").status,
      0);
  const nlohmann::json results =
      run("--define fused.py --kernel mine.py --impl compiled --shape rows=8,cols=64 --dtype bf16 "
          "--threads 1")["results"];
  std::vector<std::string> impls;
  for (const nlohmann::json& result : results) {
    expect_verdict(result, "ok");
    EXPECT_EQ(result["flops"], 5 * 8 * 64);
    impls.push_back(result["impl"]);
  }
  EXPECT_THAT(impls, testing::UnorderedElementsAre("mine", "reference", "compiled"));
}

TEST_F(TorchDefinitions, AProblemInKernelBenchsFormWorksAsItStands) {
  folder.write("7_Scaled-Layer.py", R"(import torch
class Model(torch.nn.Module):
    def __init__(self, width, window):
        super().__init__()
        self.first, self.second = torch.nn.Linear(width, window[1]), torch.nn.Linear(window[1], 4)
    def forward(self, x, scale, labels):
        return self.second(self.first(x).relu()).gather(1, labels) * scale
batch_size, N = 1024 * 1024, 1 << 20
window = (3, 20)
doubled = 2 * N
def get_inputs():
    return [torch.rand(batch_size, doubled), 1.5, torch.randint(4, (batch_size, 2))]
def get_init_inputs():
    return [doubled, window]
)");
  // Its layers are made in the other order, so the seed alone would give them other weights.
  folder.write("mine.py", R"(import torch
class ModelNew(torch.nn.Module):
    def __init__(self, width, window, RELU):
        super().__init__()
        self.second, self.first = torch.nn.Linear(window[1], 4), torch.nn.Linear(width, window[1])
        self.activation = torch.relu if RELU else torch.clone
    def forward(self, x, scale, labels):
        return scale * self.second(self.activation(self.first(x))).gather(1, labels)
)");
  const nlohmann::json document =
      run("--define 7_Scaled-Layer.py --kernel mine.py --tune RELU=0,1 --shape "
          "7_scaled_layer:batch_size=32,n=8,window_1=12");
  ASSERT_EQ(document["results"].size(), 2);
  for (const nlohmann::json& result : document["results"]) {
    expect_verdict(result, "ok");
    EXPECT_EQ(result["flops"], 2 * 32 * (16 * 12 + 12 * 4));
  }
  EXPECT_EQ(document["tuning"][0]["shapes"][0]["combinations"][1]["status"], "wrong");
}

TEST_F(TorchDefinitions, AModuleOrACustomOpIsAKernelForABuiltInOp) {
  folder.write("mine.py", R"(import torch
class Product(torch.nn.Module):
    def forward(self, left, right):
        return left @ right
matmul = Product()

@torch.library.custom_op("mine::clip", mutates_args=())
def clip(x: torch.Tensor, low: int, high: int) -> torch.Tensor:
    return x.clamp(low, high)
)");
  const nlohmann::json results =
      run("--kernel mine.py --impl mine --shape m=8,n=8,k=8 --shape clip:rows=8,cols=32 --max-time "
          "0.01")["results"];
  ASSERT_EQ(results.size(), 2);
  expect_verdict(results[0], "ok");
  expect_verdict(results[1], "ok");
}

}  // namespace
}  // namespace opscope::test
