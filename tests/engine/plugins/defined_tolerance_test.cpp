// Nobody chooses a defined op's tolerance, so it must suit definitions of every kind.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

struct Defined {
  std::string name;
  std::string inputs;  ///< The members of the dict.
  std::string parameters;
  std::string reference;
  std::string reordered;  ///< Honest, with sums taken one term after another.
  std::string short_of_a_term;
  std::string more;  ///< Further lines of the definition.
};

std::vector<Defined> definitions() {
  const std::string x = R"("x": "rows cols")";
  // The last row is always among them. Or a scatter leaves it zero, and a wrong tile there is
  // right.
  const std::string index =
      "\ndef make_inputs(rows): "
      "return {'i': F.pad(torch.randint(rows, (rows - 1,)), (0, 1), value=rows - 1)}";
  return {
      {"add_rms_norm", x + R"(, "z": "rows cols", "w": "cols")", "x, z, w",
       "(s := x + z) * torch.rsqrt((s * s).mean(-1, keepdim=True) + 1e-6) * w, s",
       "(s := x + z) * w / (total(s * s)[:, None] / s.shape[1] + 1e-6).sqrt(), s",
       "(x + z) * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w, x + z"},
      {"centred", x + R"(, "b": "cols")", "x, b", "F.layer_norm(x, b.shape, None, b)",
       "(d := x - total(x)[:, None] / len(b)) / (total(d * d)[:, None] / len(b) + 1e-5).sqrt() + b",
       "x / x.std(-1, keepdim=True, correction=0) + b"},
      {"peaked_softmax", x, "x", "(8 * x).softmax(-1)", "(e := (8 * x).exp()) / total(e)[:, None]",
       "(e := (8 * x).exp()) / e[:, :-32].sum(-1, keepdim=True)"},
      {"log_odds", x, "x", "(4 * x).log_softmax(-1)", "4 * x - total((4 * x).exp()).log()[:, None]",
       "4 * x - 4 * x.amax(-1, keepdim=True)"},
      {"column_sums", x, "x", "x.sum(0)", "total(x.T)", "x[1:].sum(0)"},
      {"long_sums", R"("x": "32 rows*cols")", "x", "x.sum(-1), x.abs().mean()",
       "total(x), total(total(x.abs())) / x.numel()", "x[:, 256:].sum(-1), x.abs().mean()"},
      {"running_sums", x, "x", "x.cumsum(-1)", "running(x)", "x.cumsum(-1) - x"},
      {"running_maxima", R"("x": "rows 16")", "x", "(4 * x).logcumsumexp(-1)",
       "running((4 * x.float()).exp()).log().to(x.dtype)", "(4 * x).cummax(-1).values"},
      {"decaying_scan", R"("a": "rows 32", "x": "rows 32")", "a, x",
       "torch.stack([h := x[:, 0]] + [h := a[:, t] * h + x[:, t] for t in range(1, 32)], 1)",
       "torch.stack([sum(x[:, s].float() * a[:, s + 1:t + 1].float().prod(1) for s in range(t + 1))"
       " for t in range(32)], 1).to(x.dtype)",
       "x + a * F.pad(x, (1, -1))"},
      {"lookup", x + R"(, "i": "rows", "p": "cols")", "x, i, p", "x[i] + p",
       "p + x.index_select(0, i)", "x[i]", index},
      {"scattered", x + R"(, "i": "rows")", "x, i", "torch.zeros_like(x).index_add(0, i, x)",
       "F.one_hot(i, len(i)).T.to(x.dtype) @ x", "torch.zeros_like(x).index_copy(0, i, x)", index},
      {"masked_attention", R"("q": "rows 32", "k": "rows 32", "v": "rows 32", "seen": "rows rows")",
       "q, k, v, seen", "(q @ k.T).masked_fill(~seen, -math.inf).softmax(-1) @ v",
       "(e := product(q, k.T).exp() * seen) @ v / total(e)[:, None]", "(q @ k.T).softmax(-1) @ v",
       "\ndef make_inputs(rows): return {'seen': torch.ones(rows, rows).tril() > 0}"},
      {"biased_gelu", x + R"(, "w": "cols 48", "b": "48")", "x, w, b", "F.gelu(x @ w + b)",
       "(y := product(x, w) + b) * (1 + (y / 2**0.5).erf()) / 2", "F.gelu(x @ w)"},
      {"losses", x + R"(, "i": "rows")", "x, i", "F.cross_entropy(4 * x, i, reduction='none')",
       "total((4 * x).exp()).log() - 4 * x.gather(1, i[:, None])[:, 0]", "(4 * x).logsumexp(-1)",
       index},
      {"best_of_rows", R"("x": "rows 8")", "x", "tuple(x.max(-1))", "x.amax(-1), x.argmax(-1)",
       "tuple(x[:, :-1].max(-1))"},
      {"short_filter", x + R"(, "w": "rows 4")", "x, w",
       "F.silu(F.conv1d(F.pad(x, (3, 0))[None], w[:, None], groups=len(w))[0])",
       "F.silu(total(F.pad(x, (3, 0)).unfold(1, 4, 1) * w[:, None]))",
       "F.silu((F.pad(x, (2, 0)).unfold(1, 3, 1) * w[:, None, 1:]).sum(-1))"},
      {"entropy_terms", x, "x", "-x * x.log()", "(1 / x).log() * x", "-x.log()",
       "\npositive = ['x']"},
      {"cosines", x + R"(, "z": "rows cols")", "x, z", "F.cosine_similarity(x, z)",
       "total(x * z) / (total(x * x) * total(z * z)).sqrt()", "(x * z).sum(-1) / x.norm(dim=-1)"},
  };
}

constexpr const char* imports = "import math\nimport torch\nimport torch.nn.functional as F\n";

constexpr std::array ways{"in f32",   "in the dtype",   "zeros",           "a mean",
                          "one tile", "a term too few", "of other inputs", "a lower precision"};
constexpr std::size_t honest_ways = 2;

constexpr const char* kernel_helpers = R"(
def running(x):  # NumPy adds one term after another, and in f32.
    return torch.from_numpy(x.float().numpy().cumsum(-1)).to(x.dtype)
def total(x):
    return running(x)[..., -1].contiguous()
def product(a, b):
    return total(a.float()[:, None] * b.float().T).to(a.dtype)
def floats(arrays, change):
    return [change(one) if one.is_floating_point() else one for one in arrays]
def outputs(function, arrays):
    result = function(*arrays)
    return list(result) if isinstance(result, tuple) else [result]

def launch(way, arrays, right, reordered, short):
    dtype = arrays[0].dtype
    lower = torch.float16 if dtype == torch.float32 else torch.float8_e4m3fn
    coarse = lambda one: one.to(lower).to(dtype)
    made = outputs(right, arrays)
    if way == 0:
        made = floats(outputs(reordered, floats(arrays, torch.Tensor.float)), lambda y: y.to(dtype))
    if way == 1:
        made = outputs(reordered, arrays)
    if way == 2:
        made[0] = torch.zeros_like(made[0])
    if way == 3:
        made[0] = torch.full_like(made[0], made[0].float().mean())
    if way == 4:
        made[0] = made[0].contiguous()
        made[0].view(-1)[-8:] = made[0].view(-1)[-16:-8]
    if way == 5:
        made = outputs(short, arrays)
    if way == 6:
        made = outputs(right, [arrays[0].roll(arrays[0].shape[1] + 1), *arrays[1:]])
    if way == 7:
        made = floats(outputs(right, floats(arrays, coarse)), coarse)
    return tuple(made) if len(made) > 1 else made[0]
)";

class DefinedTolerance : public PlugInTest, public testing::WithParamInterface<const char*> {};

TEST_P(DefinedTolerance, HonestKernelsPassAndEveryShortcutFails) {
  if (const std::string lack = lack_of("torch"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  std::string kernels = std::string(imports) + kernel_helpers;
  std::string options = fmt::format(
      "--dtype {} --tune WAY=0:{} --impl mine --threads 1 --max-time 0.001 --check-seed 1",
      GetParam(), ways.size() - 1);
  for (const Defined& one : definitions()) {
    folder.write(one.name + ".py",
                 fmt::format("{}sizes = {{'rows': 64, 'cols': 256}}\ninputs = {{{}}}\n"
                             "def reference({}): return {}{}\n",
                             imports, one.inputs, one.parameters, one.reference, one.more));
    kernels += fmt::format(
        "def {0}({1}, WAY): return launch(WAY, [{1}], lambda {1}: ({2}), lambda {1}: ({3}), lambda "
        "{1}: ({4}))\n",
        one.name, one.parameters, one.reference, one.reordered, one.short_of_a_term);
    options += fmt::format(" --define {0}.py --shape {0}", one.name);
  }
  folder.write("mine.py", kernels);

  const nlohmann::json tunings = run(options + " --kernel mine.py")["tuning"];
  ASSERT_EQ(tunings.size(), definitions().size());
  for (const nlohmann::json& tuning : tunings) {
    const nlohmann::json& trials = tuning["shapes"][0]["combinations"];
    ASSERT_EQ(trials.size(), ways.size());
    for (const nlohmann::json& trial : trials) {
      const std::size_t way = trial["parameters"]["WAY"];
      EXPECT_EQ(trial["status"], way < honest_ways ? "ok" : "wrong")
          << tuning["op"] << ", " << ways.at(way) << ": " << trial["reason"];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Dtypes, DefinedTolerance, testing::Values("f32", "bf16"),
                         [](const auto& one) { return std::string(one.param); });

struct HardCase {
  std::string name;
  std::string dtype;
  std::string inputs;
  std::string reference;  ///< Of x and z, in NumPy.
  std::vector<std::string> honest;
  std::vector<std::string> wrong;
  std::string more;
};

void PrintTo(const HardCase& one, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << one.name;
}

/// In each row, some values all but share the maximum, and one lies just between two codes.
constexpr const char* values_at_steps = R"(
def make_inputs():
    random = np.random.default_rng(1)
    x = random.uniform(-0.9, 0.9, (4096, 256))
    x[:, :8] = 0.9997
    x[:, 8:10] = 1, 100.5 / 127
    return {'x': (x * random.uniform(1, 2, (4096, 1))).astype('f4')}
)";

class HardTolerance : public PlugInTest, public testing::WithParamInterface<HardCase> {};

TEST_P(HardTolerance, HonestKernelsPassAndTheOthersFail) {
  if (const std::string lack = lack_of("numpy"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  const HardCase& one = GetParam();
  const std::string start = "import numpy as np\narrays = 'numpy'\n";
  folder.write("hard.py",
               fmt::format("{}sizes = {{}}\ninputs = {{{}}}\ndef reference(x, z): return {}\n{}\n",
                           start, one.inputs, one.reference, one.more));
  std::vector<std::string> kernels = one.honest;
  kernels.insert(kernels.end(), one.wrong.begin(), one.wrong.end());
  folder.write("mine.py", fmt::format("{}def hard(x, z, WAY): return [lambda: {}][WAY]()\n", start,
                                      fmt::join(kernels, ", lambda: ")));
  const nlohmann::json results =
      run(fmt::format("--define hard.py --kernel mine.py --impl mine --shape hard --dtype {} "
                      "--tune WAY=0:{} --explore --threads 1 --max-time 0.001 --check-seed 1",
                      one.dtype, kernels.size() - 1))["results"];
  ASSERT_EQ(results.size(), kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    EXPECT_EQ(results[i]["status"], i < one.honest.size() ? "ok" : "wrong")
        << kernels[i] << ": " << results[i]["reason"];
  }
}

INSTANTIATE_TEST_SUITE_P(
    Cases, HardTolerance,
    testing::Values(
        HardCase{"a_reference_that_saturates",
                 "f16",
                 "'x': '16384 32', 'z': '1'",
                 "(x * x).sum(0)",
                 {"np.square(x, dtype='f4').sum(0).astype('f2')"},
                 {"np.zeros(32, 'f2')", "(x * x).sum(0)"}},
        HardCase{"terms_that_cancel",
                 "f16",
                 "'x': '64 64', 'z': '1'",
                 "(x - x.mean(1, keepdims=True)).mean(1)",
                 {"(x - x.mean(1, keepdims=True)).mean(1)", "np.zeros(64, 'f2')"},
                 {"x.mean(1)"}},
        HardCase{"a_loss",
                 "f32",
                 "'x': '262144', 'z': '262144'",
                 "((x - z) ** 2).mean()",
                 {"((x - z) ** 2).cumsum()[-1] / np.float32(len(x))"},
                 {"((x - z)[:-16] ** 2).sum() / np.float32(len(x))"}},
        HardCase{"a_loss_in_f16",
                 "f16",
                 "'x': '262144', 'z': '262144'",
                 "((x - z) ** 2).mean()",
                 {"np.square(x.astype('f4') - z).mean().astype('f2')"},
                 {"((x - z)[:131072] ** 2).mean()"}},
        HardCase{"quantizing",
                 "f32",
                 "'x': '512 1024', 'z': '1'",
                 "np.rint(x / (abs(x).max(1, keepdims=True) / 127)).astype('i1')",
                 {"np.rint(x * (127 / abs(x).max(1, keepdims=True))).astype('i1')"},
                 {"(x * (127 / abs(x).max(1, keepdims=True))).astype('i1')",
                  "np.rint(x.astype('f2') * (127 / abs(x).max(1, keepdims=True))).astype('i1')"}},
        HardCase{"rounded_floats",
                 "f32",
                 "'x': '512 1024', 'z': '1'",
                 "np.rint(x / (s := abs(x).max(1, keepdims=True) / 127)) * s",
                 {"np.rint(x * (s := 127 / abs(x).max(1, keepdims=True))) / s"},
                 {"x.copy()"}},
        HardCase{"rounded_floats_at_their_steps",
                 "f32",
                 "'x': '4096 256', 'z': '1'",
                 "np.rint(x / (s := abs(x).max(1, keepdims=True) / 127)) * s",
                 {"np.rint(x * (s := 127 / abs(x).max(1, keepdims=True))) / s"},
                 {"x.copy()"},
                 values_at_steps},
        HardCase{"integers_at_their_steps",
                 "f32",
                 "'x': '4096 256', 'z': '1'",
                 "np.rint(x / (abs(x).max(1, keepdims=True) / 127)).astype('i1')",
                 {"np.rint(x * (127 / abs(x).max(1, keepdims=True))).astype('i1')"},
                 {"(x * (127 / abs(x).max(1, keepdims=True))).astype('i1')"},
                 values_at_steps},
        HardCase{"ties",
                 "f16",
                 "'x': '512 64', 'z': '64 64'",
                 "(x @ z).argmax(1)",
                 {"63 - (x @ z)[:, ::-1].argmax(1)", "(x.astype('f4') @ z).argmax(1)"},
                 {"(x[:, 1:] @ z[1:]).argmax(1)"}},
        HardCase{"indices_as_floats",
                 "f32",
                 "'x': '4096 8', 'z': '64'",
                 "x[z.astype(int)]",
                 {"x.take(z.astype(int), 0)"},
                 {"x[z.astype(int) - 1]"},
                 "def make_inputs(): return {'z': np.arange(4032, 4096, dtype='f4')}"}),
    [](const auto& one) { return one.param.name; });

}  // namespace
}  // namespace opscope::test
