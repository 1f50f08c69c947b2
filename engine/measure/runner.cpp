#include "engine/measure/runner.h"

#include <malloc.h>

#include <algorithm>
#include <map>

#include "engine/base/stopwatch.h"
#include "engine/measure/budget.h"
#include "engine/measure/measurement.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

Footprint larger_of(const Footprint& one, const Footprint& other) {
  return {std::max(one.host, other.host), std::max(one.device, other.device)};
}

/// One measurement, and the positions of all the identical cases that it stands for.
struct Job {
  std::vector<std::size_t> positions;
  double seconds = 0;  ///< Estimated.
  double done = 0;     ///< The share of it that is behind us.
  std::optional<Measurement> measurement;
};

/// Jobs of one op and shape.
using Group = std::vector<Job>;

class Runner {
 public:
  Runner(Device& device, std::span<const Case> cases, const RunSettings& settings,
         const RunObserver& observer, const std::stop_token& stop)
      : device_(device),
        cases_(cases),
        settings_(settings),
        observer_(observer),
        stop_(stop),
        budget_(memory_budget(settings, device.free_memory())) {}

  bool run() {
    std::vector<Group> groups = make_groups();
    device_.warm_up(std::min(device_warm_up_s, settings_.max_time_s));
    for (Group& group : groups) {
      if (stop_.stop_requested()) {
        return false;
      }
      start(group);
    }
    finish_wave();
    return !stop_.stop_requested();
  }

 private:
  const Case& case_of(const Job& job) const { return cases_[job.positions.front()]; }

  std::vector<Group> make_groups() {
    std::vector<Group> groups;
    std::map<std::string, std::size_t> group_of;
    std::map<std::string, std::size_t> job_of;
    for (std::size_t position = 0; position < cases_.size(); ++position) {
      const Case& one = cases_[position];
      const std::string shape = std::string(one.problem.op->name()) + one.problem.shape.key();
      const std::size_t index = group_of.try_emplace(shape, groups.size()).first->second;
      groups.resize(group_of.size());
      Group& group = groups[index];
      const auto [job, is_new] = job_of.try_emplace(one.key() + one.fill, group.size());
      if (is_new) {
        const bool fits =
            least_need(one.problem, device_.info(), budget_.single).fits_in(budget_.single);
        group.push_back(
            {.seconds = fits ? estimated_seconds(one.problem, device_.info(), settings_) : 0});
        total_seconds_ += group.back().seconds;
      }
      group[job->second].positions.push_back(position);
    }
    return groups;
  }

  /// Prepares the group's jobs and gives each its first round.
  void start(Group& group) {
    Footprint kernels;
    Footprint preparation;
    for (Job& job : group) {
      job.measurement.emplace(device_, case_of(job), settings_, budget_.single);
      if (job.measurement->active()) {
        kernels = kernels + job.measurement->footprint();
        preparation = larger_of(preparation, job.measurement->preparation());
      }
    }
    make_room(kernels, preparation);
    for (Job& job : group) {
      Measurement& measurement = *job.measurement;
      if (measurement.active()) {
        // This parts a group only if it is too big as a whole.
        make_room(measurement.footprint(), measurement.preparation());
      }
      if (measurement.active() && !stop_.stop_requested()) {
        announce(job);
        measurement.prepare(stop_);
      }
      if (measurement.active()) {
        resident_ = resident_ + measurement.footprint();
        largest_preparation_ = larger_of(largest_preparation_, measurement.preparation());
        wave_.push_back(&job);
        visit(job);
      } else if (!is_valid(measurement.result().verdict.status)) {
        report(job);
      }
    }
  }

  /// After a worker's death, any resident case may have to be prepared again.
  void make_room(const Footprint& kernels, const Footprint& preparation) {
    if (!(resident_ + kernels + larger_of(preparation, largest_preparation_))
             .fits_in(budget_.shared)) {
      finish_wave();
    }
  }

  /// Gives the resident jobs their remaining rounds, after which they hold no memory.
  void finish_wave() {
    // A case that had to change its algorithm starts its rounds anew.
    const auto wants_more = [](const Job* job) { return job->measurement->active(); };
    while (!stop_.stop_requested() && std::ranges::any_of(wave_, wants_more)) {
      for (Job* job : wave_) {
        if (job->measurement->active() && !stop_.stop_requested()) {
          announce(*job);
          visit(*job);
        }
      }
    }
    for (Job* job : wave_) {
      job->measurement.reset();
    }
    wave_.clear();
    resident_ = largest_preparation_ = {};
    malloc_trim(0);  // Or the heap keeps the last wave's memory on top of the next one's.
  }

  void visit(Job& job) {
    if (job.measurement->sample(stop_)) {
      report(job);
    }
  }

  void report(Job& job) {
    const Result& result = job.measurement->result();
    const double done =
        result.provisional ? static_cast<double>(result.rounds.size()) / rounds_per_case : 1;
    done_seconds_ += (done - job.done) * job.seconds;
    job.done = done;
    for (const std::size_t position : job.positions) {
      observer_.on_result(position, result);
    }
  }

  void announce(const Job& job) const {
    // Trusts the estimate for the first few seconds, and the pace so far after that.
    constexpr double prior_s = 3;
    const double pace = (watch_.seconds() + prior_s) / (done_seconds_ + prior_s);
    observer_.on_progress({done_seconds_ / total_seconds_, (total_seconds_ - done_seconds_) * pace,
                           job.positions.front(),
                           static_cast<int>(job.measurement->result().rounds.size()) + 1});
  }

  Device& device_;
  std::span<const Case> cases_;
  const RunSettings& settings_;
  const RunObserver& observer_;
  const std::stop_token& stop_;
  MemoryBudget budget_;
  Stopwatch watch_;
  double total_seconds_ = 0;
  double done_seconds_ = 0;
  std::vector<Job*> wave_;
  Footprint resident_;
  Footprint largest_preparation_;  ///< In this wave.
};

}  // namespace

bool measure_cases(Device& device, std::span<const Case> cases, const RunSettings& settings,
                   const RunObserver& observer, const std::stop_token& stop) {
  return Runner(device, cases, settings, observer, stop).run();
}

}  // namespace opscope
