// What the host does for each case of ResNet-50 at batch 256 on a GPU: planning, and its part in
// filling, converting and checking. The GPU is a stand-in that takes no time.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/app/options.h"
#include "engine/base/stopwatch.h"
#include "engine/catalog/selection.h"
#include "tests/support/idle_gpu.h"

namespace opscope::test {
namespace {

struct HostWork {
  std::vector<double> seconds;
  std::int64_t most_moved = 0;
  std::int64_t moved = 0;
  std::int64_t tensor_bytes = 0;
};

void time_the_host() {
  IdleDevice idle;
  const std::vector<Case> cases = select_cases({.presets = {{"resnet50"}},
                                                .choices = {.dtypes = {"f32", "f16", "s8"}},
                                                .batches = {256},
                                                .training = true},
                                               idle.device().info());
  const Stopwatch loading;
  idle.prepare(cases.front());
  fmt::print("The first case, which also loads cuDNN's engines: {:.2f} s\n", loading.seconds());

  std::map<std::string, HostWork> by_kind;
  for (const Case& one : cases) {
    const Stopwatch watch;
    const auto [verdict, moved] = idle.prepare(one);
    if (is_failure(verdict.status) || verdict.status == Status::skipped) {
      throw std::runtime_error(one.key() + ": " + verdict.reason);
    }
    if (is_valid(verdict.status)) {
      HostWork& work = by_kind[one.problem.dtype_label() + ' ' + one.impl];
      work.seconds.push_back(watch.seconds());
      work.most_moved = std::max(work.most_moved, moved);
      work.moved += moved;
      work.tensor_bytes += one.problem.bytes();
    }
  }
  for (auto& [kind, work] : by_kind) {
    std::ranges::sort(work.seconds);
    fmt::print(
        "{:<11} {:>2} cases: median {:.3f} s, longest {:.3f} s; moved {} of their tensors' {}, "
        "at most {} for one\n",
        kind, work.seconds.size(), work.seconds[work.seconds.size() / 2], work.seconds.back(),
        format_bytes(work.moved), format_bytes(work.tensor_bytes), format_bytes(work.most_moved));
  }
  fmt::print("Target: under 0.2 s a case.\n");
}

}  // namespace
}  // namespace opscope::test

int main() {
  return opscope::report_errors("bench_gpu_host_share", [] {
    opscope::test::time_the_host();
    return 0;
  });
}
