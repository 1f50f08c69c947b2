#include "engine/measure/paired_runner.h"

#include <algorithm>
#include <map>

#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "engine/measure/turns.h"
#include "engine/statistics/paired_estimate.h"

namespace opscope {
namespace {

/// One untimed launch and one timed, at the least.
constexpr TurnLength paired_turn_length{2e3, 2};
/// With less for each, starting the workers would take most of the time. So a short budget is spent
/// on fewer pairs.
constexpr double short_round_us = 50e3;

/// Two cases that are set against each other, and the positions of all identical such pairs.
struct PairedJob {
  std::vector<std::size_t> positions;
  Sides<std::optional<Measurement>> sides;
  int dropped_pairs = 0;  ///< Those before it started again.
  bool is_done = false;
};

std::vector<PairedJob> make_jobs(const PairedPlan& plan) {
  std::vector<PairedJob> jobs;
  std::map<std::string, std::size_t> job_of;
  for (std::size_t position = 0; position < plan.sides[0].cases.size(); ++position) {
    std::string key;
    for (const Side& side : plan.sides) {
      key += side.cases.at(position).key() + side.cases.at(position).fill + ' ';
    }
    const std::size_t index = job_of.try_emplace(key, jobs.size()).first->second;
    jobs.resize(job_of.size());
    jobs[index].positions.push_back(position);
  }
  return jobs;
}

class PairedRunner {
 public:
  PairedRunner(const DeviceOpener& open, const PairedPlan& plan, const PairedObserver& observer,
               const std::stop_token& stop)
      : open_(open),
        plan_(plan),
        observer_(observer),
        stop_(stop),
        budget_us_(plan.sides[0].settings.max_time_s * 1e6),
        round_us_(std::clamp(short_round_us, budget_us_ / most_pairs, budget_us_ / least_pairs)),
        turns_(plan.sides[0].settings.seed),
        jobs_(make_jobs(plan)) {}

  bool run() {
    while (!std::ranges::all_of(jobs_, &PairedJob::is_done) && !stop_.stop_requested()) {
      run_pair();
    }
    return std::ranges::all_of(jobs_, &PairedJob::is_done);
  }

 private:
  void run_pair() {
    // Whichever side allocates first can be the slower for it, so they alternate.
    const Sides<std::size_t> order =
        pairs_++ % 2 == 0 ? Sides<std::size_t>{0, 1} : Sides<std::size_t>{1, 0};
    for (const std::size_t side : order) {
      devices_[side].reset();
    }
    for (const std::size_t side : order) {
      devices_[side] = open_(plan_.sides[side]);
    }
    const std::size_t distinct = plan_.sides[0].device.id == plan_.sides[1].device.id ? 1 : 2;
    for (std::size_t side = 0; pairs_ == 1 && side < distinct; ++side) {
      devices_[side]->warm_up(std::min(device_warm_up_s, budget_us_ / 1e6));
    }
    const std::int64_t meeting = turns_.next_meeting();
    for (PairedJob& job : jobs_) {
      if (!job.is_done && !stop_.stop_requested()) {
        announce(job);
        visit(job, order, meeting);
      }
    }
  }

  /// Both sides are resident at once, so each gets half.
  Footprint room_for(const Device& device) const {
    const Footprint whole = memory_budget(plan_.sides[0].settings, device.free_memory()).single;
    return {whole.host / 2, whole.device / 2};
  }

  void visit(PairedJob& job, const Sides<std::size_t>& order, std::int64_t meeting) {
    std::vector<Measurement*> members;
    for (const std::size_t side : order) {
      Device& device = *devices_[side];
      std::optional<Measurement>& measurement = job.sides[side];
      if (!measurement) {
        measurement.emplace(device, plan_.sides[side].cases[job.positions.front()],
                            plan_.sides[side].settings, room_for(device), calm_for_ratios);
      }
      measurement->resume_on(device);
      if (measurement->active()) {
        measurement->prepare(stop_);
        members.push_back(&*measurement);
      }
    }
    turns_.take_round(members, round_us_, paired_turn_length, stop_);
    Sides<bool> is_new{};
    for (int place = 0; const std::size_t side : order) {
      is_new[side] = job.sides[side]->end_round(meeting, place++, stop_);
    }
    job.is_done = !stop_.stop_requested() && has_enough(job);
    for (std::size_t side = 0; side < job.sides.size(); ++side) {
      Measurement& measurement = *job.sides[side];
      job.is_done ? measurement.finish(stop_) : measurement.pause();
      for (const std::size_t position : job.positions) {
        if (is_new[side] || job.is_done) {
          observer_.on_result(side, position, measurement.result());
        }
      }
    }
    if (!stop_.stop_requested()) {
      job.is_done ? fall_back(job) : make_room_if_busy(job);
    }
    ++visits_;
  }

  /// A side that fails its last check goes on with its reserve. A ratio needs rounds in common, so
  /// the other starts again too.
  void fall_back(PairedJob& job) const {
    for (std::optional<Measurement>& side : job.sides) {
      job.is_done = !side->fall_back(stop_) && job.is_done;
    }
    if (!job.is_done) {
      job.dropped_pairs = pairs_;
      for (std::optional<Measurement>& side : job.sides) {
        side->start_again();
      }
    }
  }

  /// A launch that outlasts a time slice always waits while another program wants one of its CPUs.
  /// So where the number of threads was left open, such a case starts again on fewer.
  void make_room_if_busy(PairedJob& job) const {
    if (job.dropped_pairs > 0 || pairs_ % 2 == 1 || pairs_ + least_pairs > most_pairs) {
      return;
    }
    const Result& a = job.sides[0]->result();
    const Result& b = job.sides[1]->result();
    const auto is_open = [&](const Side& side) {
      return side.settings.device.threads == 0 &&
             side.cases[job.positions.front()].variant.threads == 0;
    };
    const double waited_share = std::max(a.waited_share, b.waited_share);
    if (std::ranges::all_of(plan_.sides, is_open) && a.threads == b.threads && a.threads > 1 &&
        a.timing && b.timing && waited_share > busy_waited_share &&
        2 * std::ssize(turn_ratios(a, b)) < pairs_) {
      job.dropped_pairs = pairs_;
      const int threads = a.threads * 3 / 4;
      for (std::optional<Measurement>& side : job.sides) {
        side->start_again_on(threads, waited_share);
      }
    }
  }

  bool has_enough(const PairedJob& job) const {
    const Measurement& a = *job.sides[0];
    const Measurement& b = *job.sides[1];
    if (!a.active() || !b.active()) {
      // The other side still gets a time of its own.
      return (!a.active() && !b.active()) || (a.active() ? a : b).has_its_rounds() ||
             pairs_ >= job.dropped_pairs + most_pairs;
    }
    if (pairs_ < job.dropped_pairs + least_pairs || pairs_ % 2 == 1) {
      return false;
    }
    const double spent_us = pairs_ * std::max({round_us_, a.launch_us(), b.launch_us()});
    const std::vector<TurnRatio> ratios = turn_ratios(a.result(), b.result());
    return pairs_ >= most_pairs || spent_us + round_us_ > budget_us_ ||
           (!ratios.empty() && is_settled(estimate_paired(ratios), plan_.question));
  }

  /// Counts on no more cases being settled early.
  void announce(const PairedJob& next) const {
    const double pairs_left = std::max(budget_us_ / round_us_ - pairs_, 0.0);
    double left = 0;
    for (const PairedJob& job : jobs_) {
      left += job.is_done ? 0 : pairs_left + (&job >= &next ? 1 : 0);
    }
    const double visit_s = (watch_.seconds() + 2 * round_us_ / 1e6) / (visits_ + 1);
    observer_.on_progress(
        {visits_ / (visits_ + left), left * visit_s, next.positions.front(), pairs_});
  }

  const DeviceOpener& open_;
  const PairedPlan& plan_;
  const PairedObserver& observer_;
  const std::stop_token& stop_;
  double budget_us_;  ///< For one side of one case.
  double round_us_;   ///< The same, in one pair of workers.
  TurnTaker turns_;
  Sides<std::unique_ptr<Device>> devices_;
  std::vector<PairedJob> jobs_;
  Stopwatch watch_;
  int pairs_ = 0;  ///< That have been started.
  double visits_ = 0;
};

}  // namespace

bool measure_paired(const DeviceOpener& open, const PairedPlan& plan,
                    const PairedObserver& observer, const std::stop_token& stop) {
  try {
    return PairedRunner(open, plan, observer, stop).run();
  } catch (const Stopped&) {
    return false;
  }
}

}  // namespace opscope
