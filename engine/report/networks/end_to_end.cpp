#include <fmt/format.h>

#include <cmath>

#include "engine/base/units.h"
#include "engine/report/networks/sum_words.h"
#include "engine/report/topic.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// A model that was timed end to end, and the sum that is most like its runtime.
struct RealTime {
  const WholeModel& model;
  const StackSum& sum;

  std::string runtime() const { return model.runtime + ' ' + model.version; }
  std::string time() const {
    return marked(format_time(summarise(model.rounds).median_us), false, model.disturbed);
  }
  /// Empty unless both can be relied on.
  std::optional<double> gap_us() const {
    const LayerSum& forward = *sum.totals[0];
    return model.rounds.empty() || model.disturbed || forward.disturbed || !forward.complete
               ? std::nullopt
               : std::optional(summarise(model.rounds).median_us - forward.timing.median_us);
  }
  /// "3.10 ms (12%) more".
  std::string gap() const {
    const std::optional<double> us = gap_us();
    return us ? fmt::format("{} ({:.0f}%) {}", format_time(std::abs(*us)),
                            100 * std::abs(*us) / sum.totals[0]->timing.median_us,
                            *us > 0 ? "more" : "less")
              : "";
  }
};

std::vector<RealTime> real_times(const RunAnalysis& analysis) {
  std::vector<RealTime> all;
  for (const NetworkSum& network : analysis.networks) {
    if (const WholeModel* const model = whole_model_of(analysis.run.info, network);
        model != nullptr && (!model->rounds.empty() || !model->reason.empty())) {
      const auto torch = std::ranges::find(network.stacks, torch_plug_in, &StackSum::stack);
      all.push_back(
          {*model, model->phase && torch != network.stacks.end() ? *torch : network.headline()});
    }
  }
  return all;
}

std::string describe_real(const RealTime& real) {
  if (real.model.rounds.empty()) {
    return fmt::format("{} has no time end to end: {}.", real.sum.title(), real.model.reason);
  }
  const std::string gap = real.gap_us() ? fmt::format(", which is {} than the sum{}", real.gap(),
                                                      on_stack(real.sum.stack))
                                        : "";
  return fmt::format("End to end, {} takes {} in {}{}.", real.sum.title(), real.time(),
                     real.model.runtime, gap);
}

constexpr const char* real_check = "The runtime's output was only checked to be finite.";

void add_real_times(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const std::vector<RealTime> all = real_times(analysis);
  for (const RealTime& real : std::span(all).first(std::min(all.size(), 2 * most_sentences))) {
    out.push_back({describe_real(real)});
  }
  if (std::ranges::any_of(all, [](const RealTime& real) { return !real.model.rounds.empty(); })) {
    out.push_back({real_check, Sentence::Role::trust});
  }
}

void add_real_figures(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  for (const RealTime& real : real_times(analysis)) {
    if (!real.model.rounds.empty()) {
      out.push_back({format_time(summarise(real.model.rounds).median_us),
                     marked(fmt::format("{} end to end, in {}",
                                        real.sum.phase ? real.sum.phase->name : real.sum.network,
                                        real.model.runtime),
                            false, real.model.disturbed)});
    }
  }
}

void add_real_table(const RunAnalysis& analysis, std::vector<Section>& out) {
  Table table{{{"network", "Network"},
               {"runtime", "Runtime"},
               {"time", "End to end", true},
               {"interval", "Interval", true},
               {"sum", "Sum of layers", true},
               {"stack", "Stack"},
               {"gap", "Gap"}}};
  for (const RealTime& real : real_times(analysis)) {
    const bool is_timed = !real.model.rounds.empty();
    table.rows.push_back({{real.sum.title()},
                          {real.runtime()},
                          {is_timed ? real.time() : ""},
                          {is_timed ? format_interval(summarise(real.model.rounds)) : ""},
                          {sum_text(real.sum.totals[0])},
                          {stack_title(real.sum.stack)},
                          {is_timed ? real.gap() : real.model.reason}});
  }
  if (!table.rows.empty()) {
    out.push_back({Section::Scope::models, "End to end\n", table,
                   "\nA runtime gains by fusing layers, and loses on its own overhead and on what "
                   "the sum leaves out.\n"});
  }
}

void add_real_details(const RunAnalysis& analysis, std::vector<Detail>& details) {
  for (const RealTime& real : real_times(analysis)) {
    details.push_back(
        {real.runtime(),
         describe_real(real) + (real.model.rounds.empty() ? "" : std::string(" ") + real_check)});
  }
}

}  // namespace

Topic end_to_end_topic() {
  return {.sentences = add_real_times,
          .sections = add_real_table,
          .details = add_real_details,
          .figures = add_real_figures};
}

}  // namespace opscope
