#include "engine/measure/runner.h"

#include <malloc.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/base/stopwatch.h"
#include "engine/measure/budget.h"
#include "engine/measure/forecast.h"
#include "engine/measure/turns.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// Long enough that warming up takes little of it, and that caches are as hot as in a whole round.
constexpr TurnLength turn_length{20e3, 8};

/// In one wave. Each holds all of its samples until that ends.
constexpr std::size_t most_meetings = 2000;

Footprint larger_of(const Footprint& one, const Footprint& other) {
  return {std::max(one.host, other.host), std::max(one.device, other.device)};
}

/// One measurement, and the positions of all the identical cases that it stands for.
struct Job {
  std::vector<std::size_t> positions;
  double seconds = 0;        ///< Estimated.
  double seconds_to_go = 0;  ///< Once it is prepared, by what that has shown.
  double done = 0;           ///< The share of it that is behind us.
  std::unique_ptr<Measurement> measurement;
};

/// Jobs of one op and shape.
using Group = std::vector<Job>;
/// Those of a group's jobs that are resident together, and take turns.
using Meeting = std::vector<Job*>;

class Runner {
 public:
  Runner(Device& device, std::span<const Case> cases, const RunSettings& settings,
         const RunObserver& observer, const std::stop_token& stop)
      : device_(device),
        cases_(cases),
        settings_(settings),
        observer_(observer),
        stop_(stop),
        budget_(memory_budget(settings, device.free_memory())),
        turns_(settings.seed) {}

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
      const std::string shape = one.problem.op->name + one.problem.full_shape().key();
      const std::size_t index = group_of.try_emplace(shape, groups.size()).first->second;
      groups.resize(group_of.size());
      Group& group = groups[index];
      const auto [job, is_new] = job_of.try_emplace(one.key() + one.fill, group.size());
      if (is_new) {
        const bool fits =
            least_need(one.problem, device_.info(), budget_.single).fits_in(budget_.single);
        group.push_back(
            {.seconds =
                 fits ? expected_times(one, device_.info(), settings_).seconds(settings_) : 0});
        total_seconds_ += group.back().seconds;
        forecast_.expect(group.back().seconds);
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
      job.measurement =
          std::make_unique<Measurement>(device_, case_of(job), settings_, budget_.single);
      if (job.measurement->active()) {
        kernels = kernels + job.measurement->footprint() + case_overhead;
        preparation = larger_of(preparation, job.measurement->preparation());
      }
    }
    if (!has_room(kernels, preparation) || wave_.size() >= most_meetings) {
      finish_wave();
    }
    Meeting meeting;
    for (Job& job : group) {
      Measurement& measurement = *job.measurement;
      // This parts a group only if it is too big as a whole.
      if (measurement.active() && !has_room(measurement.footprint(), measurement.preparation())) {
        join_wave(std::exchange(meeting, {}));
        finish_wave();
      }
      if (measurement.active() && !stop_.stop_requested()) {
        announce(job);
        const Stopwatch preparing;
        measurement.prepare(stop_);
        const double launch_s = measurement.launch_us() / 1e6;
        const double spent_s = preparing.seconds();
        // The last check costs about as much as the first.
        job.seconds_to_go =
            measurement.active()
                ? CaseTimes{std::max(spent_s - launch_s, 0.0), launch_s}.seconds(settings_) -
                      launch_s
                : 0;
        forecast_.prepared(job.seconds, spent_s, job.seconds_to_go);
      } else {
        forecast_.prepared(job.seconds, 0, 0);
      }
      if (measurement.active()) {
        resident_ = resident_ + measurement.footprint() + case_overhead;
        largest_preparation_ = larger_of(largest_preparation_, measurement.preparation());
        meeting.push_back(&job);
      } else if (!is_valid(measurement.result().verdict.status)) {
        report(job);
      }
    }
    join_wave(std::move(meeting));
  }

  void join_wave(Meeting meeting) { visit(wave_.emplace_back(std::move(meeting))); }

  /// After a worker's death, any resident case may have to be prepared again.
  bool has_room(const Footprint& kernels, const Footprint& preparation) const {
    return (resident_ + kernels + larger_of(preparation, largest_preparation_))
        .fits_in(budget_.shared);
  }

  /// Gives the resident jobs their remaining rounds, after which they hold no memory.
  void finish_wave() {
    // A case that had to change its algorithm starts its rounds anew.
    for (bool any = true; any && !stop_.stop_requested();) {
      any = false;
      for (const Meeting& meeting : wave_) {
        any = visit(meeting) || any;
      }
    }
    for (const Meeting& meeting : wave_) {
      for (Job* job : meeting) {
        job->measurement.reset();
      }
    }
    wave_.clear();
    resident_ = largest_preparation_ = {};
    malloc_trim(0);  // Or the heap keeps the last wave's memory on top of the next one's.
  }

  /// One round for those of its jobs that want more. Returns false if none did.
  bool visit(Meeting meeting) {
    std::erase_if(meeting, [](const Job* job) { return !job->measurement->active(); });
    if (meeting.empty() || stop_.stop_requested()) {
      return false;
    }
    announce(*meeting.front());
    std::vector<Measurement*> members(meeting.size());
    std::ranges::transform(meeting, members.begin(),
                           [](Job* job) { return job->measurement.get(); });
    turns_.take_round(members, settings_.max_time_s * 1e6 / rounds_per_case, turn_length, stop_);
    const std::int64_t number = meeting.size() > 1 ? turns_.next_meeting() : 0;
    for (int place = 0; Job * job : meeting) {
      Measurement& measurement = *job->measurement;
      if (measurement.end_round(number, place++, stop_)) {
        if (measurement.has_its_rounds()) {
          measurement.count_energy(stop_);
          measurement.finish(stop_);
        }
        report(*job);
        measurement.fall_back(stop_);
      }
    }
    return true;
  }

  void report(Job& job) {
    const Result& result = job.measurement->result();
    const double done =
        result.provisional ? std::max(job.measurement->share_of_its_rounds(), job.done) : 1;
    done_seconds_ += (done - job.done) * job.seconds;
    forecast_.passed((done - job.done) * job.seconds_to_go);
    job.done = done;
    for (const std::size_t position : job.positions) {
      observer_.on_result(position, result);
    }
  }

  void announce(const Job& job) const {
    observer_.on_progress({done_seconds_ / total_seconds_, forecast_.seconds_left(watch_.seconds()),
                           job.positions.front(),
                           static_cast<int>(job.measurement->result().rounds.size()) + 1});
  }

  Device& device_;
  std::span<const Case> cases_;
  const RunSettings& settings_;
  const RunObserver& observer_;
  const std::stop_token& stop_;
  MemoryBudget budget_;
  TurnTaker turns_;
  Stopwatch watch_;
  Forecast forecast_;
  double total_seconds_ = 0;
  double done_seconds_ = 0;
  std::vector<Meeting> wave_;
  Footprint resident_;
  Footprint largest_preparation_;  ///< In this wave.
};

}  // namespace

bool measure_cases(Device& device, std::span<const Case> cases, const RunSettings& settings,
                   const RunObserver& observer, const std::stop_token& stop) {
  return Runner(device, cases, settings, observer, stop).run();
}

}  // namespace opscope
