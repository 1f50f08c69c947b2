#include "engine/analysis/tunings.h"

#include <cmath>

#include "engine/analysis/stacks.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// None for a case that was not tuned, or has no result yet.
std::vector<Trial> trials_at(const Run& run, std::size_t position) {
  const Case& one = run.cases[position];
  const std::optional<Result>& result = run.results[position];
  if (!result || !is_a_combination(run, one)) {
    return result ? result->trials : std::vector<Trial>();
  }
  const Result* const trusted = run.trusted(position);
  return {{one.variant.algorithm, result->verdict.status,
           result->disturbed ? "disturbed" : result->verdict.reason,
           trusted ? trusted->timing->median_us : 0}};
}

std::optional<SingleChoice> best_single(const std::vector<TunedShape>& shapes) {
  std::map<std::string, std::pair<SingleChoice, std::size_t>> all;  // With its number of shapes.
  std::size_t timed = 0;
  for (std::size_t number = 0; number < shapes.size(); ++number) {
    const TunedShape& shape = shapes[number];
    timed += shape.best() ? 1 : 0;
    for (const TunedShape::Entry& entry : shape.entries) {
      if (entry.has_time()) {
        auto& [choice, count] = all[entry.trial.combination];
        const double loss = shape.loss_of(entry);
        choice = {entry.trial.combination, choice.mean_loss + std::log1p(loss),
                  std::max(choice.worst_loss, loss),
                  loss > choice.worst_loss ? number : choice.worst_shape};
        ++count;
      }
    }
  }
  std::optional<SingleChoice> best;
  for (auto& [name, entry] : all) {
    auto& [choice, count] = entry;
    choice.mean_loss = std::expm1(choice.mean_loss / static_cast<double>(count));
    if (count == timed && (!best || choice.mean_loss < best->mean_loss)) {
      best = choice;
    }
  }
  return best;
}

}  // namespace

bool is_a_combination(const Run& run, const Case& one) {
  return !one.variant.algorithm.empty() && is_users(run.info, one.impl);
}

std::vector<TunedKernel> find_tunings(const Run& run) {
  std::vector<TunedKernel> kernels;
  std::vector<std::string> kernel_names;
  std::map<std::string, std::size_t> shape_numbers;
  const bool is_tuned = !run.info.settings.device.plug_ins.tuning.empty();
  for (std::size_t position = 0; is_tuned && position < run.cases.size(); ++position) {
    for (const Trial& trial : trials_at(run, position)) {
      Case one = run.cases[position];
      const bool is_explored = !std::exchange(one.variant.algorithm, "").empty();
      const std::size_t number =
          add_once(kernel_names, join({one.impl, one.problem.op->name, one.problem.dtype_label()}));
      kernels.resize(kernel_names.size());
      std::vector<TunedShape>& shapes = kernels[number].shapes;
      const std::size_t place =
          shape_numbers.try_emplace(one.key() + one.fill, shapes.size()).first->second;
      shapes.resize(std::max(shapes.size(), place + 1), {.is_explored = is_explored});
      // Identical cases share their results.
      const auto name = [](const TunedShape::Entry& entry) { return entry.trial.combination; };
      if (std::ranges::count(shapes[place].entries, trial.combination, name) == 0) {
        shapes[place].entries.push_back({trial, position});
      }
    }
  }
  for (TunedKernel& kernel : kernels) {
    for (TunedShape& shape : kernel.shapes) {
      std::ranges::stable_sort(shape.entries, {}, [](const TunedShape::Entry& entry) {
        return std::pair(!entry.has_time(), entry.trial.us);
      });
    }
    kernel.single = best_single(kernel.shapes);
  }
  return kernels;
}

}  // namespace opscope
