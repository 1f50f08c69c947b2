#include "engine/report/run_report.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/render/terminal.h"
#include "engine/report/results/details.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {

Answer answer_for(const RunAnalysis& analysis) {
  constexpr std::size_t most_advice = 4;
  const Run& run = analysis.run;
  std::vector<Sentence> sentences = from_all_topics(analysis, &Topic::sentences);
  std::ranges::stable_sort(sentences, {}, &Sentence::role);
  std::erase_if(sentences, [&](const Sentence& one) {
    return analysis.is_study() &&
           (one.role == Sentence::Role::lead || one.role == Sentence::Role::story);
  });
  Answer answer{names_of(sentences, &Sentence::text)};
  // Advice from half of the rounds might have to be taken back.
  if (run.info.state != RunState::running) {
    answer.advice = from_all_topics(analysis, &Topic::advice);
    answer.advice.resize(std::min(answer.advice.size(), most_advice));
    const std::optional<std::size_t> costliest = costliest_case(run, analysis.sums);
    const bool can_run = costliest && !run.cases[*costliest].problem.op->is_absent;
    answer.to_try = can_run && !analysis.tries_neighbours() ? costliest : std::nullopt;
  }
  return answer;
}

std::vector<Detail> run_details(const RunAnalysis& analysis) {
  return from_all_topics(analysis, &Topic::details);
}

std::string run_report(const Run& run) {
  const RunAnalysis analysis(run);
  const Answer answer = answer_for(analysis);
  std::vector<Section> sections = from_all_topics(analysis, &Topic::sections);
  if (answer.to_try) {
    sections.push_back({Section::Scope::next_step,
                        fmt::format("To see whether other channels, another layout or another "
                                    "dtype speed up {}:\n  {} --neighbours\n",
                                    shortened(printable(run.cases[*answer.to_try].name), 80),
                                    printable(repeat_command(run, *answer.to_try)))});
  }
  std::ranges::stable_sort(sections, {}, &Section::scope);
  return printable(run_title(run.info) + ", " + run_summary(run)) +
         (run.info.notes.empty() ? "" : "\nNotes: " + printable(run.info.notes)) + "\n\n" +
         to_text(answer) +
         join(names_of(sections, [](const Section& section) { return to_text(section); }), "");
}

}  // namespace opscope
