#include "engine/measure/odd_shapes.h"

#include <fmt/format.h>

#include <array>
#include <random>
#include <set>

#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/measure/measurement.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// With one field changed, or without a value back at its default. Empty if that is impossible.
std::optional<Problem> with_field(const Problem& problem, const std::string& name,
                                  std::optional<std::int64_t> value) {
  try {
    return with_fields(problem, {{name, value ? std::to_string(*value) : ""}}, problem.types.input);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// Empty to leave it as it is.
std::optional<std::int64_t> odd_value(const ShapeField& usual, std::mt19937_64& random) {
  constexpr std::array<std::int64_t, 18> sizes{1,  2,  3,  5,  7,  9,  13,  15,  17,
                                               23, 31, 33, 47, 63, 65, 100, 129, 257};
  if (usual.is_real || (usual.in_key && usual.value < 1)) {
    return std::nullopt;
  }
  if (!usual.in_key) {
    return random() % 8 == 0 ? std::optional<std::int64_t>(random() % 4) : std::nullopt;
  }
  if (usual.value == 1) {
    return random() % 3;  // It may be a flag.
  }
  const auto choices = std::ranges::upper_bound(sizes, 2 * usual.value) - sizes.begin();
  return sizes.at(random() % choices);
}

/// The least of them first.
std::vector<std::optional<std::int64_t>> smaller_values(std::int64_t value) {
  std::vector<std::optional<std::int64_t>> values{std::nullopt};
  for (const std::int64_t less :
       {std::int64_t{1}, value / 2, value / 2 + 1, value * 3 / 4, value - 1}) {
    if (less >= 1 && less < value) {
      add_once(values, std::optional(less));
    }
  }
  return values;
}

/// A defined op's default may be larger than the value that it replaces.
bool has_grown(const ShapeField& before, const Shape& after) {
  return std::ranges::any_of(after.fields, [&](const ShapeField& field) {
    return field.name == before.name && field.in_key && field.value > before.value;
  });
}

constexpr std::int64_t least_alignment = 8;

/// Rather than a window, a stride or a flag.
bool is_a_size(const ShapeField& field) {
  return field.in_key && field.word.empty() && field.value >= least_alignment;
}

/// Tries a plug-in on problems, in each layout, until it fails on one.
class ShapeTrial {
 public:
  ShapeTrial(Device& device, std::string impl, const RunSettings& settings,
             const std::stop_token& stop)
      : impl_(std::move(impl)), measure_([&, this](const Problem& problem) {
          return measure_briefly(device, {problem, impl_}, settings, stop);
        }) {}

  /// False also if it does not take it.
  bool passes(Problem problem) {
    bool has_passed = false;
    std::string gap;
    for (const Layout layout : problem.op->has_layout ? std::vector{Layout::nchw, Layout::nhwc}
                                                      : std::vector{Layout::native}) {
      if (failure_) {
        return false;
      }
      problem.layout = layout;
      const Verdict verdict = measure_(problem);
      if (is_failure(verdict.status)) {
        shrink_failure(problem, verdict);
      }
      if (verdict.status == Status::ok && !verdict.reason.empty()) {
        gap = verdict.reason;
      }
      has_passed = has_passed || is_valid(verdict.status);
      worst_ = verdict.status == Status::inexact || !is_valid(worst_.status) ? verdict : worst_;
    }
    ++(has_passed ? passed_ : refused_);
    if (!gap.empty()) {
      partly_.push_back(gap);
    }
    return has_passed;
  }

  /// That of its failure, or else of how many have passed.
  Verification row(const Operator& op, Dtype dtype, const char* kind) const {
    Verification row{fmt::format("{} {}: {}", op.name, name_of(dtype), counted(passed_, kind)),
                     impl_, worst_};
    if (worst_.status == Status::ok) {
      std::vector<std::string> gaps;
      if (!partly_.empty()) {
        gaps.push_back(fmt::format("on {} of them, {}", partly_.size(), partly_.front()));
      }
      if (refused_ > 0) {
        gaps.push_back(fmt::format("it does not take {}", counted(refused_, "other")));
      }
      row.verdict.reason = join(gaps, "; ");
    }
    return failure_.value_or(row);
  }

 private:
  void shrink_failure(const Problem& problem, Verdict verdict) {
    constexpr double time_to_shrink_s = 30;
    const auto fails_alike = [&](const Problem& smaller) {
      const Verdict own = measure_(smaller);
      verdict = own.status == verdict.status ? own : verdict;
      return own.status == verdict.status;
    };
    const Problem smallest = shrink(problem, fails_alike, time_to_shrink_s);
    failure_ = {smallest.key(), impl_, verdict};
  }

  std::string impl_;
  std::function<Verdict(const Problem&)> measure_;
  Verdict worst_{Status::unsupported};
  std::optional<Verification> failure_;
  /// For each problem that some combinations did not take, which those were.
  std::vector<std::string> partly_;
  std::size_t passed_ = 0;
  std::size_t refused_ = 0;
};

Verdict measure_one_round(Device& device, const Case& one, RunSettings settings,
                          const std::stop_token& stop) {
  constexpr double round_us = 1000;
  settings.max_time_s = min_max_time_s;
  Measurement measurement(device, one, settings,
                          memory_budget(settings, device.free_memory()).single);
  measurement.prepare(stop);
  if (measurement.active()) {
    measurement.take_turn(0, 1, round_us, stop);
    measurement.end_round(0, 0, stop);
    measurement.finish(stop);
  }
  if (stop.stop_requested()) {
    throw Stopped();
  }
  return measurement.result().verdict;
}

}  // namespace

Verdict worst_of_combinations(Device& device, const Case& one,
                              const std::function<Verdict(const std::string&)>& judge) {
  const bool is_free =
      one.variant.algorithm.empty() && device.info().implementation(one.impl).is_users;
  const std::vector<std::string> combinations =
      is_free ? device.algorithms(one.problem, one.impl) : std::vector<std::string>();
  if (combinations.empty()) {
    return judge(one.variant.algorithm);
  }
  Verdict worst{Status::unsupported};
  std::vector<std::string> refused;
  for (const std::string& combination : combinations) {
    Verdict own = judge(combination);
    if (is_failure(own.status)) {
      own.reason = "with " + combination + ", " + own.reason;
      return own;
    }
    worst = own.status == Status::inexact || !is_valid(worst.status) ? own : worst;
    if (!is_valid(own.status)) {
      refused.push_back(combination);
    }
  }
  if (worst.status == Status::ok && !refused.empty()) {
    worst.reason = refused.front() +
                   (refused.size() > 1 ? fmt::format(" and {} more", refused.size() - 1) : "") +
                   " did not run";
  }
  return worst;
}

Verdict measure_briefly(Device& device, const Case& one, const RunSettings& settings,
                        const std::stop_token& stop) {
  return worst_of_combinations(device, one, [&](const std::string& combination) {
    Case pinned = one;
    pinned.variant.algorithm = combination;
    return measure_one_round(device, pinned, settings, stop);
  });
}

std::vector<Problem> odd_problems(const Operator& op, Dtype dtype, std::uint64_t seed) {
  constexpr std::size_t count = 24;
  constexpr double most_flops = 1e7;
  const Problem example = example_problem(op, dtype);
  std::mt19937_64 random(seed);
  std::vector<Problem> problems;
  for (int attempt = 0; problems.size() < count && attempt < 1000; ++attempt) {
    Problem problem = example;
    for (const ShapeField& field : example.shape.fields) {
      if (const std::optional<std::int64_t> value = odd_value(field, random)) {
        const Problem changed = with_field(problem, field.name, value).value_or(problem);
        problem = op.is_special(changed) ? problem : changed;
      }
    }
    if (problem.flops() <= most_flops) {
      problems.push_back(problem);
    }
  }
  return problems;
}

Problem shrink(Problem problem, const std::function<bool(const Problem&)>& fails, double seconds) {
  const Stopwatch watch;
  const auto shrinks = [&](const ShapeField& field) {
    return std::ranges::any_of(smaller_values(field.value), [&](std::optional<std::int64_t> value) {
      const std::optional<Problem> smaller = with_field(problem, field.name, value);
      const bool still_fails = smaller && smaller->shape != problem.shape &&
                               !has_grown(field, smaller->shape) && watch.seconds() < seconds &&
                               fails(*smaller);
      problem = still_fails ? *smaller : problem;
      return still_fails;
    });
  };
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    const Shape before = problem.shape;
    for (const ShapeField& field : before.fields) {
      has_shrunk = (field.in_key && !field.is_real && shrinks(field)) || has_shrunk;
    }
  }
  return problem;
}

Verification verify_odd_shapes(Device& device, const std::string& impl, const Operator& op,
                               Dtype dtype, const RunSettings& settings,
                               const std::stop_token& stop) {
  ShapeTrial trial(device, impl, settings, stop);
  for (const Problem& problem : odd_problems(op, dtype, settings.seed)) {
    trial.passes(problem);
  }
  return trial.row(op, dtype, "odd shape");
}

Verification verify_aligned_shapes(Device& device, const std::string& impl, const Operator& op,
                                   Dtype dtype, const RunSettings& settings,
                                   const std::stop_token& stop) {
  constexpr int steps = 8;
  constexpr double most_flops = 7e7;
  ShapeTrial trial(device, impl, settings, stop);
  std::vector<Problem> taken;
  std::set<std::string> tried;
  const auto attempt = [&](const Problem& problem) {
    if (problem.flops() <= most_flops && tried.insert(problem.key()).second &&
        trial.passes(problem)) {
      taken.push_back(problem);
    }
  };
  const Problem example = example_problem(op, dtype);
  for (std::int64_t size = least_alignment; size <= 512 && taken.size() < 2; size *= 2) {
    Problem problem = example;
    for (const ShapeField& field : example.shape.fields) {
      if (is_a_size(field) && field.value >= size) {
        problem = with_field(problem, field.name, size).value_or(problem);
      }
    }
    attempt(problem);
  }
  // A multiple of a size that it takes is likely to be taken too.
  std::mt19937_64 random(settings.seed);
  for (int step = 0; step < steps && !taken.empty(); ++step) {
    const Problem& from = taken[random() % taken.size()];
    std::vector<ShapeField> sizes;
    std::ranges::copy_if(from.shape.fields, std::back_inserter(sizes), is_a_size);
    if (!sizes.empty()) {
      const ShapeField& field = sizes[random() % sizes.size()];
      const auto factor = static_cast<std::int64_t>(2 + random() % 2);
      attempt(with_field(from, field.name, factor * field.value).value_or(from));
    }
  }
  return trial.row(op, dtype, "aligned shape");
}

}  // namespace opscope
