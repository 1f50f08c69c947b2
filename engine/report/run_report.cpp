#include "engine/report/run_report.h"

#include <fmt/format.h>

#include "engine/analysis/disturbed.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/render/terminal.h"
#include "engine/report/results/details.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

KeyFigure trust_figure(const Run& run) {
  const auto of_all = [&](std::size_t count) {
    return fmt::format("{} of {}", count, run.cases.size());
  };
  if (const std::size_t disturbed = disturbed_cases(run).size(); disturbed > 0) {
    return {of_all(disturbed), "disturbed by another program", true};
  }
  return {of_all(std::ranges::count_if(run.results,
                                       [](const std::optional<Result>& result) {
                                         return result && is_valid(result->verdict.status);
                                       })),
          run.info.state == RunState::running ? "checked so far" : "passed their check"};
}

/// Those with the most headroom, or else the costliest.
std::vector<std::size_t> worth_trying(const RunAnalysis& analysis) {
  const std::span<const std::size_t> top = analysis.headroom.top();
  std::vector<std::size_t> positions(top.begin(), top.end());
  if (const auto costliest = costliest_case(analysis.run, analysis.sums);
      costliest && top.empty()) {
    positions.push_back(*costliest);
  }
  std::erase_if(positions, [&](std::size_t position) {
    const Operator& op = *analysis.run.cases[position].problem.op;
    return op.is_absent || op.is_defined();
  });
  return positions;
}

}  // namespace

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
  answer.figures = from_all_topics(analysis, &Topic::figures);
  answer.figures.resize(std::min(answer.figures.size(), most_figures - 1));
  answer.figures.push_back(trust_figure(run));
  // Advice from half of the rounds might have to be taken back.
  if (run.info.state != RunState::running) {
    answer.advice = from_all_topics(analysis, &Topic::advice);
    answer.advice.resize(std::min(answer.advice.size(), most_advice));
    answer.to_try =
        analysis.tries_neighbours() ? std::vector<std::size_t>() : worth_trying(analysis);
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
  if (!answer.to_try.empty()) {
    const std::vector<Case> cases =
        mapped<Case>(answer.to_try, [&](std::size_t position) { return run.cases[position]; });
    const std::string names =
        join(names_of(distinct_names(cases),
                      [](const std::string& name) { return shortened(printable(name), 80); }),
             "; ");
    sections.push_back({Section::Scope::next_step,
                        fmt::format("To see whether other channels, another layout or another "
                                    "dtype speed up {}:\n  {} --neighbours\nWith --explore in "
                                    "place of --neighbours, it tries the library's algorithms.\n",
                                    names, printable(repeat_command(run, answer.to_try)))});
  }
  std::ranges::stable_sort(sections, {}, &Section::scope);
  return printable(run_title(run.info) + ", " + run_summary(run)) +
         (run.info.notes.empty() ? "" : "\nNotes: " + printable(run.info.notes)) + "\n\n" +
         to_text(answer) +
         join(names_of(sections, [](const Section& section) { return to_text(section); }), "");
}

}  // namespace opscope
