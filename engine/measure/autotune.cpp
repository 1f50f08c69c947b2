#include "engine/measure/autotune.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "engine/base/errors.h"
#include "engine/measure/sampler.h"

namespace opscope {
namespace {

/// The candidates that run, fastest first. If none does, rethrows the first one's failure.
std::vector<std::size_t> rank_candidates(Kernel& kernel, const std::stop_token& stop) {
  if (kernel.candidates() == 1) {
    return {0};
  }
  std::vector<std::size_t> ranking;
  std::vector<double> times(kernel.candidates());
  std::exception_ptr first_failure;
  for (std::size_t i = 0; i < kernel.candidates() && !stop.stop_requested(); ++i) {
    try {
      kernel.select(i);
      times[i] = quick_time_us(kernel, stop);
      ranking.push_back(i);
    } catch (const std::runtime_error&) {
      first_failure = first_failure ? first_failure : std::current_exception();
    }
  }
  if (ranking.empty() && first_failure) {
    std::rethrow_exception(first_failure);
  }
  std::ranges::stable_sort(ranking, {}, [&](std::size_t i) { return times[i]; });
  return ranking;
}

}  // namespace

std::optional<Choice> choose_algorithm(Kernel& kernel, const std::function<Verdict()>& check,
                                       const std::stop_token& stop) {
  const std::vector<std::size_t> ranking = rank_candidates(kernel, stop);
  std::optional<Choice> fastest;
  std::vector<std::string> rejected;
  for (const std::size_t candidate : ranking) {
    if (stop.stop_requested()) {
      return std::nullopt;
    }
    kernel.select(candidate);
    const Verdict verdict = check();
    if (is_valid(verdict.status)) {
      return Choice{verdict, rejected};
    }
    rejected.push_back(
        fmt::format("the faster {} failed the check: {}", kernel.algorithm().name, verdict.reason));
    fastest = fastest.value_or(Choice{verdict});
  }
  if (fastest) {
    kernel.select(ranking.front());
  }
  return fastest;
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
