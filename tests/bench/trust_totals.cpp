#include "engine/app/recorder.h"
#include "engine/import/preset_file.h"
#include "tests/bench/trust.h"

namespace opscope::test {
namespace {

/// One of ResNet-50's blocks, so that many tries take little time.
constexpr const char* block = R"({"ops": ["conv_fwd"], "networks": {"block": []}, "layers": [
  {"n": 1, "c": 512, "h": 28, "w": 28, "k": 128, "r": 1, "s": 1},
  {"n": 1, "c": 128, "h": 28, "w": 28, "k": 128, "r": 3, "s": 3, "pad_h": 1, "pad_w": 1},
  {"n": 1, "c": 128, "h": 28, "w": 28, "k": 512, "r": 1, "s": 1},
  {"op": "relu", "rows": 1, "cols": 100352, "count": 2}]})";
/// A quarter of the default, for the same reason.
constexpr double total_time_s = 1;
constexpr std::array total_slowdowns{0, 3};
constexpr Question total_question{.threshold = 0.02, .total_gate = 0.02};

std::string total_label(int slowdown) {
  return fmt::format("a total, {}% slower", slowdown);
}

}  // namespace

void record_totals(const std::filesystem::path& history, int tries) {
  const Selection selection{
      .presets = {{"block", {}, std::make_shared<const Preset>(parse_preset("block", block))}},
      .choices = {.impls = {"slowed-onednn"}}};
  for (int turn = 0; turn < tries; ++turn) {
    // It takes more tries to show that something is rare.
    for (const int slowdown : {0, 0, 0, 0, 0, total_slowdowns.back()}) {
      const Sides<SideChoice> sides{
          SideChoice{"cpu", slowed_by(0, total_time_s), {}, total_label(slowdown)},
          SideChoice{"cpu", slowed_by(slowdown, total_time_s)}};
      record_paired(request_for_sides(selection, "", sides, total_question, history, {}));
    }
  }
}

void print_totals(History& history) {
  fmt::print("\nTotals, at --fail-total-above 2{:>16}{:>16}{:>16}\n", "Called", "Gate fails",
             "Range holds it");
  const std::vector<RunInfo> runs = history.list();
  for (const int slowdown : total_slowdowns) {
    Rate called;
    Rate failed;
    Rate covered;
    for (const RunInfo& a : runs) {
      const auto b =
          std::ranges::find_if(runs, [&](const RunInfo& other) { return are_paired(a, other); });
      if (a.label == total_label(slowdown) && a.state == RunState::finished && b != runs.end()) {
        const Judgement judged =
            compare_runs(history.load(a.id), history.load(b->id), total_question.threshold)
                .totals.at(0)
                .judgement.value();
        called.add(is_called(judged.change, slowdown));
        failed.add(judged.is_shown_above(total_question.total_gate.value()));
        covered.add(judged.low <= 1 + slowdown / 100.0 && 1 + slowdown / 100.0 <= judged.high);
      }
    }
    fmt::print("{:31}{}{}{}\n", total_label(slowdown), called.text(), failed.text(),
               covered.text());
  }
}

}  // namespace opscope::test
