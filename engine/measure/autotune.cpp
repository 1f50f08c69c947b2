#include "engine/measure/autotune.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <limits>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/measure/sampler.h"

namespace opscope {
namespace {

struct Breakdown {
  std::exception_ptr cause;
  std::string message;
  std::string name;  ///< Empty if it could not even be selected.
};

/// The candidates from `first` on that run, fastest first. Adds the others' failures to `failures`.
std::vector<std::size_t> rank_candidates(Kernel& kernel, std::size_t first,
                                         std::vector<Breakdown>& failures,
                                         const std::stop_token& stop) {
  if (kernel.candidates() == first + 1) {
    return {first};
  }
  std::vector<std::size_t> ranking;
  std::vector<double> times(kernel.candidates(), std::numeric_limits<double>::infinity());
  for (std::size_t i = first; i < kernel.candidates() && !stop.stop_requested(); ++i) {
    std::string name;
    try {
      kernel.select(i);
      name = kernel.algorithm().name;
      times[i] = quick_time_us(kernel, stop, std::ranges::min(times));
      ranking.push_back(i);
    } catch (const std::runtime_error& error) {
      failures.push_back({std::current_exception(), error.what(), name});
    }
  }
  std::ranges::stable_sort(ranking, {}, [&](std::size_t i) { return times[i]; });
  return ranking;
}

struct Rejection {
  std::size_t candidate = 0;
  std::string name;
  Verdict verdict;
};

/// For a choice from the tier that starts at `first`.
std::vector<Warning> choice_warnings(const std::vector<Rejection>& rejections,
                                     const std::vector<Breakdown>& failures, std::size_t first) {
  std::vector<Warning> warnings;
  if (!failures.empty()) {
    warnings.push_back(
        {counted(failures.size(), "other algorithm") + " could not run, and may have been faster",
         failures.front().message, Warning::Kind::failed_algorithm, failures.front().name});
  }
  for (const auto& [candidate, name, verdict] : rejections) {
    warnings.push_back(
        {"another algorithm",
         fmt::format("the {} {} failed the check: {}", candidate < first ? "preferred" : "faster",
                     name, verdict.reason),
         Warning::Kind::failed_algorithm, name});
  }
  return warnings;
}

}  // namespace

std::optional<Choice> choose_algorithm(Kernel& kernel, const std::function<Verdict()>& check,
                                       const std::stop_token& stop) {
  std::vector<Breakdown> failures;
  std::vector<Rejection> rejections;
  for (std::size_t first = 0; first == 0 || kernel.add_reserves(); first = kernel.candidates()) {
    for (const std::size_t candidate : rank_candidates(kernel, first, failures, stop)) {
      if (stop.stop_requested()) {
        return std::nullopt;
      }
      try {
        kernel.select(candidate);
        const Verdict verdict = check();
        if (is_valid(verdict.status)) {
          return Choice{verdict, choice_warnings(rejections, failures, first)};
        }
        rejections.push_back({candidate, kernel.algorithm().name, verdict});
      } catch (const std::runtime_error& error) {
        if (kernel.candidates() > first + 1) {
          throw;  // It ran when it was timed, so the trouble is not the candidate's.
        }
        failures.push_back({std::current_exception(), error.what(), kernel.algorithm().name});
      }
    }
    if (stop.stop_requested()) {
      return std::nullopt;
    }
  }
  if (rejections.empty()) {
    std::rethrow_exception(failures.at(0).cause);
  }
  kernel.select(rejections.front().candidate);
  return Choice{rejections.front().verdict};
}

Verdict verdict_for_current_exception() {
  try {
    throw;
  } catch (const Unsupported& reason) {
    return {Status::unsupported, reason.what()};
  } catch (const OutOfMemory& reason) {
    return {Status::skipped, reason.what()};
  } catch (const std::bad_alloc&) {
    return {Status::skipped, "memory ran out while it was being prepared"};
  } catch (const std::exception& error) {
    return {Status::error, error.what()};
  }
}

}  // namespace opscope
