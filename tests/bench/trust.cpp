#include "tests/bench/trust.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <numbers>

#include "engine/analysis/roofline.h"
#include "engine/app/options.h"
#include "engine/app/recorder.h"
#include "engine/statistics/statistics.h"
#include "engine/supervisor/machines.h"
#include "tests/support/rival.h"
#include "tests/support/support.h"

// How often a comparison cries wolf, and how often it finds a real slow-down, on real runs in real
// workers. Each run's label says what kind it is, so that a history can be added to and read again.
namespace opscope::test {
namespace {

struct Suite {
  std::string name;
  Selection selection;
};

std::vector<Suite> suites() {
  return {{"compute-bound", {.presets = {{"quick"}}, .choices = {.impls = {"slowed-onednn"}}}},
          {"memory-bound",
           {.presets = {{"caffe2-rowwise"}, {"mxnet-int8"}, {"pytorch-qpool"}},
            .choices = {.impls = {"slowed-simd"}},
            .batches = {32},
            .filter = "^1024x1024 [48]-bit|^quantize_int8|^max_pool.*c=256.*dtype=u8"}}};
}

/// Both in percent.
struct Trial {
  int slowdown;
  int threshold;
};

constexpr std::array<Trial, 4> paired_trials{{{0, 5}, {10, 5}, {5, 2}, {0, 2}}};
constexpr std::array stored_slowdowns{25, 50, 100};

std::string label_of(const Suite& suite, bool busy, int slowdown) {
  return fmt::format("{:13}  {:5}  {:3}%", suite.name, busy ? "busy" : "quiet", slowdown);
}

std::string label_of(const Suite& suite, bool busy, const Trial& trial) {
  return fmt::format("{}  {:8}%", label_of(suite, busy, trial.slowdown), trial.threshold);
}

/// The kinds of run take turns, so that each is spread over the whole time.
void record_stored(const std::filesystem::path& history, int turn, bool only_identical) {
  constexpr int turns_per_busy_run = 3;
  const auto record = [&](bool busy, int slowdown) {
    const auto rivals = start_rivals(busy ? 1 : 0);
    const RunSettings settings = slowed_by(slowdown, RunSettings().max_time_s);
    const DeviceInfo cpu = opscope::find_device("", "cpu", settings.device);
    for (const Suite& suite : suites()) {
      record_run({cpu, select_cases(suite.selection, cpu), settings,
                  label_of(suite, busy, slowdown), history});
    }
  };
  record(false, 0);
  if (only_identical) {
    return;
  }
  record(false, stored_slowdowns.at(turn % stored_slowdowns.size()));
  if (turn % turns_per_busy_run == 0) {
    record(true, 0);
  }
}

void record_turns(const std::filesystem::path& history, bool busy) {
  const auto rivals = start_rivals(busy ? 1 : 0);
  for (const Trial& trial : paired_trials) {
    for (const Suite& suite : suites()) {
      const Sides<SideChoice> sides{
          SideChoice{"cpu", slowed_by(0, default_paired_time_s), {}, label_of(suite, busy, trial)},
          SideChoice{"cpu", slowed_by(trial.slowdown, default_paired_time_s)}};
      record_paired(
          request_for_sides(suite.selection, "", sides, {trial.threshold / 100.0}, history, {}));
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

bool covers(const std::optional<Judgement>& judged, int slowdown) {
  const double truth = 1 + slowdown / 100.0;
  return judged && judged->low <= truth && truth <= judged->high;
}

class Report {
 public:
  explicit Report(const std::filesystem::path& path) : history_(path, History::Access::read) {
    for (const RunInfo& info : history_.list()) {
      if (info.state == RunState::finished) {
        runs_[info.label].push_back(history_.load(info.id));
      }
    }
  }

  void print_paired() {
    fmt::print(
        "Taking turns         Slower  Threshold{:>16}{:>16}{:>16}{:>16}{:>16}{:>16}  Pairs\n",
        "Called", "Same", "Disturbed", "Fewer threads", "Range holds it", "Geomean's does");
    for (const bool busy : {false, true}) {
      for (const Trial& trial : paired_trials) {
        for (const Suite& suite : suites()) {
          print_paired_row(label_of(suite, busy, trial), trial);
        }
      }
    }
  }

  void print_stored() {
    fmt::print("\nStored runs          Slower  History{:>16}{:>16}{:>16}{:>16}{:>16}\n", "Called",
               "Of the steady", "Gate at 10%", "Geomean called", "Mann-Whitney");
    for (const int slowdown : {0, 25, 50, 100}) {
      for (const Suite& suite : suites()) {
        print_stored_row(suite, slowdown, false);
        print_stored_row(suite, slowdown, true);
      }
    }
    for (const Suite& suite : suites()) {
      print_stored_row(suite, 0, true, true);
    }
  }

  void print_more() {
    print_totals(history_);
    for (const Suite& suite : suites()) {
      print_rule(history_, suite.name, runs_[label_of(suite, false, 0)]);
    }
  }

  void print_marks() {
    fmt::print("\nOrdinary runs{:13}{:>16}{:>16}  Highest of limit\n", "", "Disturbed",
               "Else off by 20%");
    for (const bool busy : {false, true}) {
      for (const Suite& suite : suites()) {
        print_marks_row(suite, busy);
      }
    }
  }

 private:
  void print_paired_row(const std::string& label, const Trial& trial) {
    Rate called;
    Rate same;
    Rate disturbed;
    Rate fewer;
    Rate covered;
    Rate geomean;
    double pairs = 0;
    for (const Run& a : runs_[label]) {
      const auto is_partner = [&](const Run& run) { return are_paired(a.info, run.info); };
      const Comparison comparison =
          compare_runs(a, *std::ranges::find_if(runs_[""], is_partner), trial.threshold / 100.0);
      geomean.add(covers(comparison.geomean, trial.slowdown));
      for (const ComparisonRow& row : comparison.rows) {
        called.add(is_called(row.change(), trial.slowdown));
        same.add(row.change() == Change::same);
        disturbed.add(row.disturbed);
        fewer.add(row.on_fewer_threads);
        covered.add(covers(row.judgement, trial.slowdown));
        pairs += static_cast<double>(row.judgement.value().pairs);
      }
    }
    fmt::print("{}  {}{}{}{}{}{}  {:5.1f}\n", label, called.text(), same.text(), disturbed.text(),
               fewer.text(), covered.text(), geomean.text(), pairs / std::max(called.trials, 1));
  }

  /// A case's times in the quiet runs without a slow-down.
  std::vector<float> quiet_times(const Suite& suite, std::size_t position) {
    std::vector<float> times;
    for (const Run& run : runs_[label_of(suite, false, 0)]) {
      times.push_back(static_cast<float>(run.timed(position)->timing.value().median_us));
    }
    return times;
  }

  /// Whether nine in ten of its identical runs lie within 5% of their median.
  bool is_steady(const Suite& suite, std::size_t position) {
    std::vector<float> times = quiet_times(suite, position);
    const auto middle = static_cast<float>(median(times));
    std::ranges::transform(times, times.begin(),
                           [&](float us) { return std::abs(us / middle - 1); });
    return quantile(times, 0.9) <= 0.05;
  }

  /// The first run is always a quiet one.
  void print_stored_row(const Suite& suite, int slowdown, bool uses_history, bool busy = false) {
    Rate called;
    Rate steady;
    Rate gate;
    Rate geomean;
    Rate bursts;
    for (const Run& a : runs_[label_of(suite, false, 0)]) {
      for (const Run& b : runs_[label_of(suite, busy, slowdown)]) {
        if (&a == &b) {
          continue;
        }
        const Comparison comparison = compare_runs(
            a, b, default_threshold,
            uses_history ? history_.precedents(std::vector{a, b}).at(0) : Precedents());
        gate.add(std::ranges::any_of(
            comparison.rows, [](const ComparisonRow& row) { return row.is_shown_above(0.10); }));
        geomean.add(comparison.geomean && is_called(comparison.geomean->change, slowdown));
        for (const ComparisonRow& row : comparison.rows) {
          called.add(is_called(row.change(), slowdown));
          if (is_steady(suite, row.a.value())) {
            steady.add(is_called(row.change(), slowdown));
          }
          const int sign = mann_whitney(a.timed(row.a)->rounds.at(0).times_us,
                                        b.timed(row.b)->rounds.at(0).times_us);
          bursts.add(sign > 0 || (slowdown == 0 && sign < 0));
        }
      }
    }
    fmt::print("{}  {:>7}{}{}{}{}{}\n", label_of(suite, busy, slowdown),
               uses_history ? "used" : "none", called.text(), steady.text(), gate.text(),
               geomean.text(), bursts.text());
  }

  void print_marks_row(const Suite& suite, bool busy) {
    Rate marked;
    Rate off;
    double highest = 0;
    for (const Run& run : runs_[label_of(suite, busy, 0)]) {
      for (std::size_t i = 0; i < run.cases.size(); ++i) {
        const Result* const result = run.trusted(i);
        marked.add(result == nullptr);
        if (result) {
          off.add(std::abs(result->timing.value().median_us / median(quiet_times(suite, i)) - 1) >
                  0.2);
          highest = std::max(highest, roof_position(run.info, run.cases[i].problem, *result)
                                          .value_or(RoofPosition())
                                          .share);
        }
      }
    }
    fmt::print("{}{}{}  {:15.0f}%\n", label_of(suite, busy, 0), marked.text(), off.text(),
               100 * highest);
  }

  History history_;
  std::map<std::string, std::vector<Run>> runs_;  ///< By label. Each side B has none.
};

}  // namespace
}  // namespace opscope::test

int main(int argc, char** argv) {
  using namespace opscope;
  return report_errors("bench_trust", [&] {
    const test::TempFolder folder;
    std::string history = folder / "trust.db";
    int stored_turns = 9;
    int quiet_turns = 1;
    int busy_turns = 1;
    int identical_turns = 0;
    int total_tries = 20;
    CLI::App app("How far the verdicts of a comparison can be trusted.", "bench_trust");
    app.add_option("--db", history, "Keep the runs here, with any that it has already");
    app.add_option("--turns", stored_turns, "How often to make the ordinary runs");
    app.add_option("--quiet", quiet_turns, "How often to make the A/B comparisons");
    app.add_option("--busy", busy_turns, "The same, with one core busy");
    app.add_option("--identical", identical_turns,
                   "How many more ordinary runs, without slowed or busy ones");
    app.add_option(
        "--totals", total_tries,
        "How often to compare a network's total with a slowed one, and five times with itself");
    if (const std::optional<int> status = parse_arguments(app, argc, argv)) {
      return *status;
    }
    setenv("OPSCOPE_WORKER", OPSCOPE_SLOWED_WORKER, 1);
    for (int turn = 0; turn < stored_turns + identical_turns; ++turn) {
      test::record_stored(history, turn, turn >= stored_turns);
    }
    test::record_totals(history, total_tries);
    for (int turn = 0; turn < quiet_turns + busy_turns; ++turn) {
      test::record_turns(history, turn >= quiet_turns);
    }
    test::Report report(history);
    report.print_paired();
    report.print_stored();
    report.print_marks();
    report.print_more();
    return 0;
  });
}
