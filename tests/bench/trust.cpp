#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <numbers>

#include <sys/prctl.h>
#include <sys/wait.h>

#include "engine/analysis/comparison.h"
#include "engine/app/options.h"
#include "engine/app/recorder.h"
#include "engine/base/units.h"
#include "engine/history/history.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

// How often a comparison cries wolf, and how often it finds a real slow-down, on real runs. Each
// run is a process of its own. One launch stands for two of the real kernel; a run that is slowed
// down does three or four.
namespace opscope::test {
namespace {

constexpr int usual_repeats = 2;

class RepeatingKernel final : public Kernel {
 public:
  RepeatingKernel(std::unique_ptr<Kernel> real, int repeats)
      : real_(std::move(real)), repeats_(repeats) {}

  Footprint footprint() const override { return real_->footprint(); }
  void load(const Tensors& inputs) override { real_->load(inputs); }
  Algorithm algorithm() const override { return real_->algorithm(); }
  void poison_output(std::uint8_t byte) override { real_->poison_output(byte); }
  double time_launches(std::int64_t count) override {
    return real_->time_launches(count * repeats_);
  }
  Tensor read_output() override { return real_->read_output(); }

 private:
  std::unique_ptr<Kernel> real_;
  int repeats_;
};

class RepeatingCpu final : public Device {
 public:
  explicit RepeatingCpu(int repeats) : repeats_(repeats) {}

  const DeviceInfo& info() const override { return real_->info(); }
  int threads() const override { return real_->threads(); }
  std::int64_t free_memory() const override { return 0; }
  std::optional<double> pace_probe_us() override { return real_->pace_probe_us(); }
  std::optional<double> take_wait_us() override { return real_->take_wait_us(); }
  double evict_caches() override { return real_->evict_caches(); }
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view impl) override {
    return std::make_unique<RepeatingKernel>(real_->plan(problem, impl), repeats_);
  }

 private:
  std::unique_ptr<Device> real_ = open_device(find_device("cpu"), {});
  int repeats_;
};

/// Does `work` in a child process, which dies with this object or with this process.
class Child {
 public:
  explicit Child(const std::function<void()>& work) : id_(fork()) {
    if (id_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      _exit(report_errors("bench_trust", [&] {
        work();
        return 0;
      }));
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ > 0) {
      kill(id_, SIGKILL);
      wait();
    }
  }

  void wait() { waitpid(std::exchange(id_, 0), nullptr, 0); }

 private:
  pid_t id_;
};

/// Takes one core, and streams through more memory than the caches hold.
void compete() {
  std::vector<double> data(16 * mebibyte);
  for (;;) {
    for (volatile double& value : data) {
      value = value * 0.5 + 1;
    }
  }
}

struct Suite {
  std::string name;
  Selection selection;
};

std::vector<Suite> suites() {
  return {{"compute-bound", {.presets = {{"quick"}}}},
          {"memory-bound",
           {.presets = {{"caffe2-rowwise"}, {"mxnet-int8"}, {"pytorch-qpool"}},
            .batches = {32},
            .filter = "^1024x1024 [48]-bit|^quantize_int8|^max_pool.*c=256.*dtype=u8"}}};
}

std::string label_of(const Suite& suite, bool busy, int repeats) {
  return fmt::format("{} {} {}", suite.name, busy ? "busy" : "quiet", repeats);
}

/// The kinds of run take turns, so that each is spread over the whole time.
void record(const std::filesystem::path& history, int turns, double max_time_s) {
  for (int turn = 0; turn < turns; ++turn) {
    for (const bool busy : {false, true}) {
      const std::unique_ptr<Child> rival = busy ? std::make_unique<Child>(compete) : nullptr;
      for (const int repeats : {usual_repeats, 3 + turn % 2}) {
        for (const Suite& suite : suites()) {
          Child([&] {
            RepeatingCpu cpu(repeats);
            RunRequest request;
            request.cases = select_cases(suite.selection, cpu.info());
            request.settings.max_time_s = max_time_s;
            request.label = label_of(suite, busy, repeats);
            request.history = history;
            record_in_process(cpu, request);
          }).wait();
        }
      }
    }
  }
}

/// Google Benchmark's test, on one round of each side: two-sided, by the normal approximation, at
/// its level of 0.05. Returns +1 if `b` is slower, -1 if faster, and 0 if it cannot tell.
int mann_whitney(const std::vector<float>& a, const std::vector<float>& b) {
  double wins = 0;
  for (const float x : a) {
    for (const float y : b) {
      wins += y == x ? 0.5 : static_cast<double>(y > x);
    }
  }
  const auto pairs = static_cast<double>(a.size() * b.size());
  const double z =
      (wins - pairs / 2) / std::sqrt(pairs * static_cast<double>(a.size() + b.size() + 1) / 12);
  return std::erfc(std::abs(z) / std::numbers::sqrt2) < 0.05 ? static_cast<int>(std::copysign(1, z))
                                                             : 0;
}

struct Tally {
  int pairs = 0;
  int tripped = 0;
  int cases = 0;
  int called = 0;  ///< As changed, between identical runs; else as slower.
  int same = 0;
  int called_by_bursts = 0;

  void add(const Run& a, const Run& b, bool identical) {
    const Comparison comparison = compare_runs(a, b);
    ++pairs;
    tripped += comparison.regressions(0.10).empty() ? 0 : 1;
    for (const ComparisonRow& row : comparison.rows) {
      const int bursts = mann_whitney(a.results.at(*row.a)->rounds.at(0).times_us,
                                      b.results.at(*row.b)->rounds.at(0).times_us);
      ++cases;
      called += static_cast<int>(row.change() == Change::slower ||
                                 (identical && row.change() == Change::faster));
      same += static_cast<int>(row.change() == Change::same);
      called_by_bursts += static_cast<int>(bursts > 0 || (identical && bursts < 0));
    }
  }
};

using RunsByLabel = std::map<std::string, std::vector<Run>>;

void print_row(RunsByLabel& runs, const Suite& suite, bool a_busy, bool b_busy, int repeats) {
  Tally tally;
  for (const Run& a : runs[label_of(suite, a_busy, usual_repeats)]) {
    for (const Run& b : runs[label_of(suite, b_busy, repeats)]) {
      if (&a != &b) {
        tally.add(a, b, repeats == usual_repeats);
      }
    }
  }
  const auto percent = [](int part, int whole) { return 100.0 * part / std::max(whole, 1); };
  fmt::print("{:13}  {:5}  {:5}  {:6.1f}  {:5}  {:5.1f}%  {:5.1f}%  {:5.1f}%  {:11.1f}%\n",
             suite.name, a_busy ? "busy" : "quiet", b_busy ? "busy" : "quiet",
             repeats / double{usual_repeats}, tally.pairs, percent(tally.called, tally.cases),
             percent(tally.same, tally.cases), percent(tally.tripped, tally.pairs),
             percent(tally.called_by_bursts, tally.cases));
}

void report(const std::filesystem::path& path) {
  History history(path, History::Access::read);
  RunsByLabel runs;
  for (const RunInfo& info : history.list()) {
    runs[info.label].push_back(history.load(info.id));
  }
  fmt::print(
      "Suite          A      B      B's work  Pairs  Called    Same    Gate  Mann-Whitney\n");
  for (const int repeats : {usual_repeats, 3, 4}) {
    for (const Suite& suite : suites()) {
      for (const auto& [a_busy, b_busy] : {std::pair{false, false}, {true, true}, {false, true}}) {
        print_row(runs, suite, a_busy, b_busy, repeats);
      }
    }
  }
  fmt::print(
      "Targets: at 1.0, at most 3% called and the gate at most 5%; at 1.5, at least 80% called; at "
      "2.0, 95%.\n");
}

}  // namespace
}  // namespace opscope::test

int main(int argc, char** argv) {
  using namespace opscope;
  return report_errors("bench_trust", [&] {
    const test::TempFolder folder;
    std::string history = folder / "trust.db";
    int turns = 6;
    double max_time_s = 1;
    CLI::App app("How far the verdicts of a comparison can be trusted.", "bench_trust");
    app.add_option("--db", history, "Keep the runs here, with any that it has already");
    app.add_option("--turns", turns, "Each adds eight runs");
    app.add_option("--max-time", max_time_s, "Sampling time per case");
    if (const std::optional<int> status = parse_arguments(app, argc, argv)) {
      return *status;
    }
    test::record(history, turns, max_time_s);
    test::report(history);
    return 0;
  });
}
