#include <fmt/format.h>

#include "engine/model/operator.h"
#include "engine/report/cells.h"
#include "engine/report/tuning/tuning_charts.h"

namespace opscope {
namespace {

const Case& case_of(const Run& run, const TunedShape& shape) {
  return run.cases[shape.entries.front().position];
}

/// The search then compared times that another program had spoilt.
bool is_disturbed(const Run& run, const TunedKernel& kernel) {
  return std::ranges::any_of(kernel.shapes, [&](const TunedShape& shape) {
    const Result* const result = shape.best() ? run.timed(shape.best()->position) : nullptr;
    return result != nullptr && result->disturbed;
  });
}

std::string single_words(const Run& run, const TunedKernel& kernel) {
  const std::string start = fmt::format(
      "For {} of {}",
      kernel.shapes.size() == 2 ? "both shapes" : "all " + counted(kernel.shapes.size(), "shape"),
      case_of(run, kernel.shapes[0]).impl);
  if (!kernel.single) {
    return start + ", no one combination works.";
  }
  const auto& [combination, mean_loss, worst_loss, worst_shape] = *kernel.single;
  if (is_disturbed(run, kernel)) {
    return fmt::format("{}, {} came out best, but from disturbed times. Tune it again.", start,
                       combination);
  }
  if (worst_loss == 0) {
    return fmt::format("{}, {} is the best.", start, combination);
  }
  return fmt::format(
      "{}, the best single combination is {}. It loses {}{} on average, and {} on {}.", start,
      combination, kernel.shapes[0].is_explored ? "" : "about ", format_percent(mean_loss),
      format_percent(worst_loss), case_of(run, kernel.shapes[worst_shape]).name);
}

/// Those that failed on any shape.
std::vector<std::string> failed_combinations(const TunedKernel& kernel) {
  std::vector<std::string> names;
  for (const TunedShape& shape : kernel.shapes) {
    for (const TunedShape::Entry& entry : shape.entries) {
      if (is_failure(entry.trial.status)) {
        add_once(names, entry.trial.combination);
      }
    }
  }
  return names;
}

void add_tunings(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  const Run& run = analysis.run;
  for (const TunedKernel& kernel : analysis.tunings) {
    const std::string answer =
        kernel.shapes.size() > 1 ? single_words(run, kernel) : best_words(run, kernel.shapes[0]);
    if (!answer.empty()) {
      out.push_back({answer, Sentence::Role::lead});
    }
    if (const std::vector<std::string> failed = failed_combinations(kernel); !failed.empty()) {
      out.push_back(
          {fmt::format("{} of its {} failed, such as {}.", failed.size(),
                       counted(kernel.shapes[0].entries.size(), "combination"), failed[0]),
           Sentence::Role::lead});
    }
  }
}

void add_tuning_figure(const RunAnalysis& analysis, std::vector<KeyFigure>& out) {
  if (!analysis.tunings.empty() && analysis.tunings[0].single &&
      !is_disturbed(analysis.run, analysis.tunings[0])) {
    const TunedKernel& kernel = analysis.tunings[0];
    out.push_back({kernel.single->combination, kernel.single->worst_loss == 0
                                                   ? "the best combination"
                                                   : "the best single one, at most " +
                                                         format_percent(kernel.single->worst_loss) +
                                                         " behind"});
  }
}

Table best_table(const Run& run, const TunedKernel& kernel) {
  Table table{{{"shape", "Shape"},
               {"best", "Best"},
               {"time", "Time", true},
               {"next", "Next best"},
               {"single", "The best single one", true}}};
  for (const TunedShape& shape : kernel.shapes) {
    const TunedShape::Entry* const best = shape.best();
    std::vector<Cell> row{{shape_title(run, shape)},
                          {best ? best->trial.combination : "none"},
                          cells::time_of(best ? run.timed(best->position) : nullptr),
                          {},
                          {}};
    for (const TunedShape::Entry& entry : shape.entries) {
      if (&entry == shape.entries.data() + 1 && entry.has_time()) {
        row[3].text = entry.trial.combination + ", " + standing_of(shape, entry);
      }
      if (kernel.single && entry.trial.combination == kernel.single->combination) {
        row[4].text = standing_of(shape, entry);
      }
    }
    table.rows.push_back(std::move(row));
  }
  if (kernel.shapes.size() == 1) {
    table.remove_column("single");
  }
  return table;
}

/// A line for each combination that has no time on some shape, with its first reason.
std::string failure_lines(const TunedKernel& kernel) {
  constexpr std::size_t most_lines = 10;
  std::vector<std::string> names;
  std::string text;
  for (const TunedShape& shape : kernel.shapes) {
    for (const auto& [trial, position] : shape.entries) {
      const std::size_t before = names.size();
      if (!is_valid(trial.status) && add_once(names, trial.combination) == before &&
          before < most_lines) {
        text += printable(fmt::format("  {}: {}: {}", trial.combination, name_of(trial.status),
                                      trial.reason)) +
                '\n';
      }
    }
  }
  return text + (names.size() > most_lines
                     ? fmt::format("  --format json has {} more.\n", names.size() - most_lines)
                     : "");
}

void add_tuning_tables(const RunAnalysis& analysis, std::vector<Section>& out) {
  for (const TunedKernel& kernel : analysis.tunings) {
    const TunedShape& first = kernel.shapes[0];
    out.push_back({Section::Scope::choices,
                   printable(fmt::format("Tuning {} over {}", case_of(analysis.run, first).impl,
                                         counted(first.entries.size(), "combination"))) +
                       '\n',
                   best_table(analysis.run, kernel),
                   first.is_explored ? "" : failure_lines(kernel)});
  }
}

Json combination_record(const std::string& combination) {
  Json record{{"combination", combination}, {"parameters", Json::object()}};
  for (const auto& [name, values] : parameters_in(combination)) {
    record["parameters"][name] = values.front();
  }
  return record;
}

Json shape_record(const Run& run, const TunedShape& shape) {
  const Case& one = case_of(run, shape);
  Json best;
  if (const TunedShape::Entry* const entry = shape.best(); entry && run.timed(entry->position)) {
    best = combination_record(entry->trial.combination);
    best["median_us"] = run.timed(entry->position)->timing->median_us;
  }
  return {{"name", one.name},
          {"problem", one.problem.key()},
          {"best", best},
          {"combinations", array_of(shape.entries, [&](const TunedShape::Entry& entry) {
             Json record = combination_record(entry.trial.combination);
             record.update(Json{{"status", name_of(entry.trial.status)},
                                {"reason", entry.trial.reason},
                                {"loss", entry.has_time() ? Json(shape.loss_of(entry)) : Json()},
                                {"visits", entry.trial.visits}});
             return record;
           })}};
}

void add_tuning_records(const RunAnalysis& analysis, Json& document) {
  const Run& run = analysis.run;
  for (const TunedKernel& kernel : analysis.tunings) {
    const Case& one = case_of(run, kernel.shapes[0]);
    Json single;
    if (kernel.single) {
      single = combination_record(kernel.single->combination);
      single.update(
          Json{{"mean_loss", kernel.single->mean_loss}, {"worst_loss", kernel.single->worst_loss}});
    }
    document["tuning"].push_back(
        {{"kernel", one.impl},
         {"op", one.problem.op->name},
         {"dtype", name_of(one.problem.types.input)},
         {"best_single", single},
         {"shapes", array_of(kernel.shapes, std::bind_front(shape_record, std::cref(run)))}});
  }
}

}  // namespace

Topic tuning_topic() {
  return {.sentences = add_tunings,
          .sections = add_tuning_tables,
          .charts = offer_tuning_charts,
          .json = add_tuning_records,
          .figures = add_tuning_figure};
}

}  // namespace opscope
