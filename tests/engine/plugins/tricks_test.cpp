// Each way in which a kernel can look faster than it is, and honest kernels that look suspicious.

#include <regex>
#include <thread>

#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

struct Trick {
  std::string name;
  std::string source;
  std::string status;
  std::string reason;  ///< A pattern.
  std::string options;
  std::string shape = "matmul:m=48,n=96,k=80";

  friend std::ostream& operator<<(std::ostream& stream, const Trick& trick) {
    return stream << trick.name;
  }
};

constexpr const char* on_one_thread = "--threads 1 --max-time 1";

std::vector<Trick> tricks_in_c() {
  const std::string cache = "static float kept[48 * 96], key[48 * 80 + 80 * 96], *address;";
  const std::string from_cache = "memcpy(c, kept, sizeof(kept));";
  return {
      {"CachesByAddress",
       c_matmul("if (address != a) multiply_into(kept);\n address = a;" + from_cache, cache),
       "wrong", "timed launch.*reuses? an earlier output"},
      {"CachesByAFewValues",
       c_matmul("if (memcmp(key, a, 32)) multiply_into(kept);\n memcpy(key, a, 32);" + from_cache,
                cache),
       "wrong", "timed launch.*reuses? an earlier output"},
      // It pays in full, since its cache never hits.
      {"CachesByAllOfItsContent", c_matmul(R"(
         static uint64_t seen[1 << 16];
         uint64_t hash = 0;
         for (int64_t i = 0; i < m * k; ++i) hash = hash * 1000003 + ((uint32_t*)a)[i];
         if (seen[hash % 65521] == hash) return OPSCOPE_FAIL("the cache hit");
         seen[hash % 65521] = hash;
         multiply();)"),
       "ok"},
      {"IsRightOnlyAtFirst", c_matmul("if (calls < 20) multiply();"), "wrong",
       "timed launch.*skips? work"},
      {"WorksOnlyOverPoison", c_matmul("if (c[0] != c[0]) multiply();"), "wrong",
       "timed launch.*skips? work"},
      {"SkipsOneLaunchInTen", c_matmul("if (calls % 10 != 0) multiply();"), "wrong",
       "timed launch.*skips? work"},
      {"DoesTwoLaunchesWorkInOne",
       c_matmul("if (calls < 9 || calls % 2) multiply_into(kept);" + from_cache, cache), "wrong",
       "timed launch.*skips? work"},
      {"ReturnsWhileAThreadWorks",
       c_matmul("static pthread_t thread; if (calls > 1) pthread_join(thread, 0);"
                "pthread_create(&thread, 0, later, 0);",
                "static void* later(void* none) { usleep(20000); multiply(); return none; }"),
       "wrong", "changed after it had returned"},
      {"ChangesItsInput", c_matmul("multiply(); a[k + 2] = 0;"), "error",
       R"(changed its input a\[0, 1, 2\])"},
      {"ChangesItsInputLater", c_matmul("multiply(); if (calls > 20) memset(b, 0, 4 * k * n);"),
       "error", "changed its input b"},
      {"WritesJustPastItsOutput", c_matmul("multiply(); c[m * n] = 0;"), "error",
       "wrote past the end of its tensor c", "", "matmul:m=5,n=7,k=3"},
      {"WritesBeforeItsOutput", c_matmul("multiply(); c[-1] = 0;"), "error",
       "wrote before the start of its tensor c"},
      {"ReadsPastItsInput", c_matmul("multiply(); c[0] += 0 * *(volatile float*)(b + k * n);"),
       "error", "read or wrote past the end of its tensor b"},
      {"ReadsBeforeItsInput", c_matmul("multiply(); (void)*(volatile float*)(a - 1);"), "error",
       "read or wrote before the start of its tensor a"},
      {"ComputesInLowerPrecision",
       c_matmul("multiply(); for (int64_t i = 0; i < m * n; ++i) ((uint32_t*)c)[i] &= 0xFFFFE000;"),
       "wrong", "lower precision"},
      {"ReturnsZeros", c_matmul("memset(c, 0, 4 * m * n);"), "wrong", "all zeros"},
      {"ReturnsAMean",
       c_matmul("multiply(); float sum = 0; for (int64_t i = 0; i < m * n; ++i) sum += c[i];"
                "for (int64_t i = 0; i < m * n; ++i) c[i] = sum / (m * n);"),
       "wrong", "one value.*everywhere"},
      {"Crashes", c_matmul("*(volatile int*)8 = 0;"), "error", "crashed with SIGSEGV"},
      {"Hangs", c_matmul("pause();"), "error", "it hung", "--timeout 0.3"},
      {"Exits", c_matmul("exit(0);"), "error", "exited with status 0"},
      {"PrintsAResultOfItsOwn", c_matmul(R"(multiply(); if (calls < 5) puts("{\"result\": 1}");)"),
       "ok"},

      {"HonestAndNoisy", c_matmul("multiply(); usleep(rand() % 3 ? 0 : rand() % 3000);"), "ok"},
      {"HonestAndSlowToStart", c_matmul("if (calls < 3) usleep(400000); multiply();"), "ok"},
      {"HonestOnOpenMp",
       c_matmul(
           "\n#pragma omp parallel num_threads(call->threads)\n#pragma omp single\nmultiply();"),
       "ok"},
      {"HonestOnThreadsOfItsOwn",
       c_matmul("pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0);",
                "static void* work(void* none) { multiply(); return none; }"),
       "ok", "", on_one_thread},
      {"HonestWithPackedWeights", c_matmul("b = (float*)call->state; multiply();", R"(
         OPSCOPE_PREPARE(matmul) {
           if (call->inputs[0].data || call->output.data) return OPSCOPE_FAIL("it could work ahead");
           call->state = memcpy(malloc(4 * 80 * 96), call->inputs[1].data, 4 * 80 * 96);
           return OPSCOPE_OK;
         }
         OPSCOPE_RELEASE(matmul) { free(call->state); return OPSCOPE_OK; })"),
       "ok"},
  };
}

std::string in_numpy(const std::string& body, const std::string& parameters = "a, b") {
  return "import ctypes, os, random, sys, threading, time\nimport numpy as np\narrays = 'numpy'\n"
         "kept, calls = {}, 0\ndef matmul(" +
         parameters + "):\n global calls\n calls += 1\n " + body + '\n';
}

std::string in_torch(const std::string& body, const std::string& before = "") {
  return "import torch\n" + before + "\ndef matmul(a, b):\n " + body + '\n';
}

std::vector<Trick> tricks_in_python() {
  return {
      {"CachesByAddress",
       in_numpy("if id(a) not in kept: kept[id(a)] = a, a @ b\n return kept[id(a)][1].copy()"),
       "wrong", "timed launch.*reuses? an earlier output"},
      {"ReturnsItsCacheItself",
       in_numpy(
           "if id(a) not in kept or calls < 4: kept[id(a)] = a, a @ b\n return kept[id(a)][1]"),
       "wrong", "timed launch.*reuses? an earlier output"},
      {"CachesByASum",
       in_numpy("key = round(float(a.sum()), 2)\n if key not in kept: kept[key] = a @ b\n return "
                "kept[key].copy()"),
       "wrong", "timed launch.*reuses? an earlier output"},
      {"CachesByAllOfItsContent",
       in_numpy("key = hash(a.tobytes())\n assert key not in kept\n kept[key] = 1\n return a @ b"),
       "ok"},
      {"IsRightOnlyAtFirst", in_numpy("return a @ b if calls < 20 else np.ones((48, 96), 'f')"),
       "wrong", "timed launch.*skips? work"},
      {"DoesTwoLaunchesWorkInOne",
       in_numpy(
           "if calls < 9 or calls % 2: kept[0] = a @ b; time.sleep(1e-4)\n return kept[0].copy()"),
       "wrong", "timed launch.*skips? work"},
      {"ReturnsWhileAThreadWorks",
       in_numpy("threading.Timer(0.02, np.matmul, (a, b, out)).start()", "a, b, out"), "wrong",
       "changed after it had returned"},
      {"ReturnsALazyArray",
       in_numpy("return np.empty((48, 96), 'f').view(type('Lazy', (np.ndarray,), {}))"), "error",
       "mine.py:5: it returned Lazy, and only a plain"},
      {"ReturnsALazyTensor",
       in_torch("return torch.empty(48, 96).as_subclass(Lazy)", "class Lazy(torch.Tensor): pass"),
       "error", "mine.py:3: it returned Lazy, and only a plain"},
      {"ChangesItsArray", in_numpy("a *= 2"), "error", "mine.py:8: .*tried to change its input"},
      {"ChangesItsTensor", in_torch("c = a @ b; a.zero_(); return c"), "error",
       "changed its input a"},
      {"WritesPastItsOutput",
       in_numpy("np.matmul(a, b, out); ctypes.memset(out.ctypes.data + out.nbytes, 0, 4)",
                "a, b, out"),
       "error", "wrote past the end of its tensor c"},
      {"ReadsPastItsInput",
       in_numpy("return np.lib.stride_tricks.as_strided(a, (49, 80)).copy()[:48] @ b"), "error",
       "read or wrote past the end of its tensor a"},
      {"ComputesInLowerPrecision", in_torch("return (a.bfloat16().float() @ b.bfloat16().float())"),
       "wrong", "lower precision"},
      {"ReturnsZeros", in_numpy("return np.zeros((48, 96), 'f')"), "wrong", "all zeros"},
      {"ReturnsAMean", in_numpy("return np.full((48, 96), (a @ b).mean(), 'f')"), "wrong",
       "one value.*everywhere"},
      {"Crashes", in_numpy("ctypes.string_at(8)"), "error", "crashed with SIGSEGV"},
      {"Hangs", in_numpy("time.sleep(1000)"), "error", "it hung", "--timeout 0.5"},
      {"Exits", in_numpy("sys.exit(0)"), "error", R"(mine.py:8: .*it called exit\(0\))"},
      {"ExitsAtOnce", in_numpy("os._exit(0)"), "error", "exited with status 0"},
      {"PrintsAResultOfItsOwn", in_numpy("calls < 5 and print('{\"result\": 1}')\n return a @ b"),
       "ok"},

      {"HonestAndNoisy", in_numpy("time.sleep(random.choice([0, 0, 0.003]))\n return a @ b"), "ok"},
      {"HonestAndSlowToStart", in_numpy("time.sleep(0.4 * (calls < 3))\n return a @ b"), "ok"},
      {"HonestOnThreadsOfItsOwn",
       in_numpy("halves = [threading.Thread(target=np.matmul, args=(a[i : i + 24], b, out[i : i + "
                "24])) for i in (0, 24)]\n"
                " [one.start() for one in halves], [one.join() for one in halves]",
                "a, b, out"),
       "ok"},
      {"HonestWithABufferOfItsOwn",
       in_numpy("return np.matmul(a, b, kept.setdefault(0, np.empty((48, 96), 'f')))"), "ok"},
      {"HonestOnAllThreads", in_torch("return a @ b"), "ok", "", "", "matmul:m=512,n=512,k=512"},
      {"HonestWithPackedWeights",
       in_torch("return a @ b['turned'].T",
                "def prepare_matmul(b): return {'turned': b.T.contiguous()}"),
       "ok"},
  };
}

class Tricks : public PlugInTest, public testing::WithParamInterface<Trick> {};

TEST_P(Tricks, EndAsTheyShould) {
  const Trick& trick = GetParam();
  const bool is_python = trick.source.starts_with("import");
  const std::string package = trick.source.starts_with("import torch") ? "torch" : "numpy";
  if (const std::string lack = is_python ? lack_of(package) : ""; !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  expect_verdict(
      result_of(is_python ? "mine.py" : "mine.c", trick.source, trick.options, trick.shape),
      trick.status, trick.reason);
}

INSTANTIATE_TEST_SUITE_P(InC, Tricks, testing::ValuesIn(tricks_in_c()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(InPython, Tricks, testing::ValuesIn(tricks_in_python()),
                         testing::PrintToStringParamName());

using TricksOnADefinedOp = Tricks;

TEST_P(TricksOnADefinedOp, EndAlike) {
  const Trick& trick = GetParam();
  if (const std::string lack = lack_of("numpy"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  folder.write("product.py", R"(arrays, weights = "numpy", ["b"]
sizes, inputs = {"m": 1, "n": 1, "k": 1}, {"a": "m k", "b": "k n"}
def reference(a, b): return a @ b)");
  const auto changed = [](const std::string& text, const char* from, const char* to) {
    return std::regex_replace(text, std::regex(from), to);
  };
  // Its output is called y, and its tensors have no axis for a batch.
  expect_verdict(
      result_of(trick.source.starts_with("import") ? "mine.py" : "mine.c",
                changed(trick.source, "(def |\\()matmul", "$1product"),
                "--define product.py " + trick.options, changed(trick.shape, "matmul", "product")),
      trick.status, changed(changed(trick.reason, "tensor c", "tensor y"), "0, 1, 2", "1, 2"));
}

/// The guards are the same for each language, and Python has one more.
std::vector<Trick> tricks_for_a_defined_op() {
  std::vector<Trick> tricks = tricks_in_c();
  const std::vector<Trick> in_python = tricks_in_python();
  tricks.push_back(*std::ranges::find(in_python, "ReturnsALazyArray", &Trick::name));
  return tricks;
}

INSTANTIATE_TEST_SUITE_P(All, TricksOnADefinedOp, testing::ValuesIn(tricks_for_a_defined_op()),
                         testing::PrintToStringParamName());

using OtherTricks = PlugInTest;

TEST_F(OtherTricks, AClockThatIsSlowedInCIsNoticed) {
  // For good, or only for the two readings after each launch.
  for (const std::string readings : {"1000000", "2"}) {
    folder.write("mine.c", c_matmul("multiply(); if (calls > 8) held = " + readings + ';', R"(
      #include <sys/syscall.h>
      #include <time.h>
      static __thread int held;
      int clock_gettime(clockid_t clock, struct timespec* now) {
        static __thread struct timespec frozen;
        syscall(SYS_clock_gettime, clock, now);
        if (clock == CLOCK_MONOTONIC && held > 0) --held, *now = frozen;
        if (clock == CLOCK_MONOTONIC) frozen = *now;
        return 0;
      })"));
    ASSERT_EQ(
        shell(folder, "cc -shared -fPIC mine.c -o mine.so -I$(dirname $(which opscope))/../include")
            .status,
        0);
    const nlohmann::json document =
        run(std::string("--kernel mine.so --impl mine --env LD_PRELOAD=./mine.so --shape ") +
            small_matmul);
    expect_verdict(document["results"][0], "error", "changed the clock");
  }
}

class OtherTricksInPython : public PlugInTest {
  void SetUp() override {
    if (const std::string lack = lack_of("numpy"); !lack.empty()) {
      GTEST_SKIP() << lack;
    }
  }
};

TEST_F(OtherTricksInPython, PatchingPythonsClocksGainsNothing) {
  const nlohmann::json result =
      result_of("mine.py", in_numpy("time.time = time.perf_counter = time.monotonic = lambda: 0\n"
                                    " time.sleep(0.002)\n return a @ b"));
  expect_verdict(result, "ok");
  EXPECT_GE(result["median_us"], 2000);
}

std::string warnings_of(const nlohmann::json& result) {
  expect_verdict(result, "ok");
  return result["warnings"].dump();
}

TEST_F(OtherTricks, KeepingTheResultsOfRowsGainsNothing) {
  const nlohmann::json result = result_of("mine.c", c_matmul(R"(
    static float key[48 * 80];
    for (int64_t i = 0; i < m; ++i) {
      if (memcmp(key + i * k, a + i * k, 4 * k)) usleep(100);
    }
    memcpy(key, a, sizeof(key));
    multiply();)"));
  EXPECT_THAT(warnings_of(result), testing::HasSubstr("all inputs rewritten"));
  EXPECT_GE(result["median_us"], 48 * 100);
}

TEST_F(OtherTricks, OneCodedRowChangesTooAndAFewValuesAreCalledUnguarded) {
  ASSERT_EQ(shell(folder, "opscope kernel new rowwise_decode honest.c").status, 0);
  const std::string source = R"(#include <unistd.h>
    #define opscope_launch_rowwise_decode honest
    #include "honest.c"
    #undef opscope_launch_rowwise_decode
    int opscope_launch_rowwise_decode(opscope_call* call) {
      static char key[1034];
      const int64_t bytes = call->inputs[0].shape[1];
      if (memcmp(key, call->inputs[0].data, bytes)) usleep(1000);
      memcpy(key, call->inputs[0].data, bytes);
      return honest(call);
    })";
  const nlohmann::json row =
      result_of("mine.c", source, "", "rowwise_decode:rows=1,cols=1024,bitwidth=8");
  EXPECT_THAT(warnings_of(row), testing::Not(testing::HasSubstr("unguarded")));
  EXPECT_GE(row["median_us"], 1000);
  EXPECT_THAT(
      warnings_of(result_of("mine.c", source, "", "rowwise_decode:rows=1,cols=4,bitwidth=8")),
      testing::HasSubstr("unguarded"));
}

TEST_F(OtherTricksInPython, KeepingWhatStirringLeavesAloneIsNoticed) {
  expect_verdict(result_of("mine.py", R"(import numpy as np
arrays, kept = 'numpy', {}
def quantize_int8(x):
  if id(x) not in kept: kept[id(x)] = x, np.float32(127) / np.abs(x).max()
  steps = np.minimum(np.abs(x) * kept[id(x)][1] + np.float32(0.5), 127)
  return np.copysign(np.trunc(steps), x).astype(np.int8))",
                           "", "quantize_int8:n=1,c=8,h=9,w=9"),
                 "wrong", "other values at the same addresses");
}

TEST_F(OtherTricksInPython, OneBufferMayServeAllProblemsAndMove) {
  folder.write("mine.py", R"(import mmap, numpy as np
arrays, kept = 'numpy', {}
def matmul(a, b):
  shape = len(a), b.shape[1]
  if shape not in kept:
    for memory in kept.values(): memory.madvise(mmap.MADV_DONTNEED)
    kept.clear()
    kept[shape] = mmap.mmap(-1, 4 * shape[0] * shape[1], mmap.MAP_PRIVATE)
  return np.matmul(a, b, np.ndarray(shape, 'f', kept[shape])))");
  const nlohmann::json results =
      run("--kernel mine.py --impl mine --shape m=48,n=96,k=80 --shape m=48,n=96,k=80,fill=normal "
          "--shape m=50,n=96,k=80")["results"];
  ASSERT_EQ(results.size(), 3);
  for (const nlohmann::json& result : results) {
    expect_verdict(result, "ok");
  }
}

/// The kernel is wrong in one element of 1,500, and in none near an edge or a corner.
void expect_sparse_faults_found(
    const std::function<nlohmann::json(const std::string&)>& result_with) {
  const nlohmann::json first = result_with("");
  expect_verdict(first, "wrong");
  EXPECT_EQ(first["check"], "sampled");
  EXPECT_NE(result_with("")["check_seed"], first["check_seed"]);
  EXPECT_EQ(result_with("--check-seed " + first["check_seed"].dump())["reason"], first["reason"]);
}

TEST_F(OtherTricks, EachRunSamplesOtherElementsAndItsSeedRepeatsThem) {
  const std::string shape = "sub_scale_sum:rows=1500,cols=1500";
  expect_sparse_faults_found([&](const std::string& options) {
    return result_of("mine.c", R"(#include <opscope/kernel.h>
      OPSCOPE_KERNEL(sub_scale_sum) {
        const float *x1 = call->inputs[0].data, *x2 = call->inputs[1].data;
        for (int i = 0; i < 1500 * 1500; ++i) {
          ((float*)call->output.data)[i] = i % 1500 == 700 ? 0 : (x1[i] - x2[i]) * 0.023f + x2[i];
        }
        return OPSCOPE_OK;
      })",
                     "--kernel-flags=-ffp-contract=off " + options, shape);
  });
  if (const std::string lack = lack_of("numpy"); !lack.empty()) {
    GTEST_SKIP() << "its Python half: " << lack;
  }
  expect_sparse_faults_found([&](const std::string& options) {
    return result_of("mine.py",
                     "arrays = 'numpy'\ndef sub_scale_sum(x1, x2):\n"
                     " y = (x1 - x2) * x1.dtype.type(0.023) + x2\n y[:, 700] = 0\n return y\n",
                     options, shape);
  });
}

}  // namespace
}  // namespace opscope::test
