#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "engine/base/json.h"
#include "tests/support/support.h"

// Runs kernels of the tests' own through the real program.
namespace opscope::test {

class PlugInTest : public testing::Test {
 protected:
  static constexpr const char* small_matmul = "matmul:m=48,n=96,k=80";

  /// CI names an interpreter with NumPy and PyTorch, and so these tests cannot skip there.
  static std::string python() {
    const char* const named = std::getenv("OPSCOPE_TEST_PYTHON");
    return named ? named : "python3";
  }

  /// Why a test that needs the package cannot run. Empty if it can.
  std::string lack_of(const std::string& package) const {
    const bool is_there = std::getenv("OPSCOPE_TEST_PYTHON") != nullptr ||
                          shell(folder, "python3 -c 'import " + package + "'").status == 0;
    return is_there ? "" : "python3 has no " + package + ", and OPSCOPE_TEST_PYTHON names no other";
  }

  Outcome opscope(const std::string& arguments) const {
    return shell(folder, "opscope " + arguments + " --device cpu --python " + python());
  }

  /// The run's document. `options` may replace the time per case.
  nlohmann::json run(const std::string& options) const {
    const bool has_time = options.find("--max-time") != std::string::npos;
    const Outcome outcome =
        opscope("run --format json " + options + (has_time ? "" : " --max-time 0.1"));
    EXPECT_LT(outcome.status, 2) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  /// The one result of a kernel that is saved as `file`, whose stem must be "mine".
  nlohmann::json result_of(const std::string& file, const std::string& source,
                           const std::string& options = "",
                           const std::string& shape = small_matmul) const {
    folder.write(file, source);
    return run("--impl mine --kernel " + file + " --shape " + shape + ' ' + options)["results"][0];
  }

  TempFolder folder;
};

/// A status, and a pattern that the reason contains.
inline void expect_verdict(const nlohmann::json& result, const std::string& status,
                           const std::string& reason = "") {
  EXPECT_EQ(result["status"], status) << result["reason"];
  EXPECT_THAT(result["reason"].get<std::string>(), testing::ContainsRegex(reason));
  EXPECT_EQ(result["median_us"].is_number(), status == "ok" || status == "inexact");
}

/// A matmul in C around `body`, which may call `multiply`. `before` comes first.
inline std::string c_matmul(const std::string& body, const std::string& before = "") {
  return R"(#include <opscope/kernel.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int64_t m, n, k, calls;
static float *a, *b, *c;
static void multiply_into(float* out) {
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) out[i * n + j] = 0;
    for (int64_t l = 0; l < k; ++l)
      for (int64_t j = 0; j < n; ++j) out[i * n + j] += a[i * k + l] * b[l * n + j];
  }
}
static void multiply(void) { multiply_into(c); }
)" + before +
         R"(
OPSCOPE_KERNEL(matmul) {
  if (opscope_size(call, "batch", 1) > 1) return OPSCOPE_UNSUPPORTED("no batches");
  m = opscope_size(call, "m", 0), n = opscope_size(call, "n", 0), k = opscope_size(call, "k", 0);
  a = (float*)call->inputs[0].data, b = (float*)call->inputs[1].data, c = (float*)call->output.data;
  ++calls;
)" + body +
         "\n  return OPSCOPE_OK;\n}\n";
}

}  // namespace opscope::test
