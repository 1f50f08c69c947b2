#include "engine/backends/cuda/gpu/rival_watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace opscope {
namespace {

/// The driver takes a sample of the processes' shares at least this often.
constexpr double sample_period_s = 1;
// Smaller shares do not count. A desktop draws a frame now and then, and one of those may be a
// large part of a short spin.
constexpr double least_computing_share = 0.06;
constexpr double least_drawing_share = 0.15;
constexpr double least_lost_share = 0.25;

int parent_of(int process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  int parent = 0;
  for (std::string word; parent == 0 && status >> word;) {
    if (word == "PPid:") {
      status >> parent;
    }
  }
  return parent;
}

/// Each worker leads a process group, which also has whatever a plug-in starts. A process that has
/// ended may be the worker before this one, and can no longer disturb.
bool is_rival(int process) {
  const int supervisor = getppid();
  const int leader = getpgid(process);
  return process != getpid() && process != supervisor && leader >= 0 &&
         parent_of(leader) != supervisor;
}

}  // namespace

bool has_own_process_numbers() {
  std::error_code unread;
  // Linux gives its first namespace this number.
  return std::filesystem::read_symlink("/proc/self/ns/pid", unread) != "pid:[4026531836]";
}

double RivalWatch::share() {
  if (!since_answer_ || since_answer_->seconds() > 0.1) {
    answer_ = look();
    since_answer_.emplace();
  }
  return answer_;
}

double RivalWatch::look() const {
  const std::vector<GpuProcess> processes = nvml_->processes(sample_period_s);
  const bool knows_us = std::ranges::find(processes, getpid(), &GpuProcess::id) != processes.end();
  double taken = 0;
  for (const auto& [id, computes, share] : processes) {
    const double least = computes ? least_computing_share : least_drawing_share;
    taken += knows_us && share >= least && is_rival(id) ? share : 0;
  }
  if (taken == 0 && (!knows_us || is_contained_)) {
    const double lost = share_lost_();
    taken = lost >= least_lost_share ? lost : 0;
  }
  return std::min(taken, 1.0);
}

}  // namespace opscope
