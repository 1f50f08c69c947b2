#include "engine/supervisor/process/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <omp.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <iostream>
#include <thread>

#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "engine/base/text.h"
#include "engine/protocol/channel.h"

namespace opscope {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) {
      entries.emplace_back(*entry);
    }
  }
  for (const auto& [name, value] : changes) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// What posix_spawn is to do between the fork and the exec.
struct SpawnPlan {
  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};

  SpawnPlan() {
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  }
};

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP pins this thread to one place as the program starts. A
/// child would inherit that, so for as long as this lives the thread has all of the places.
class AllPlaces {
 public:
  AllPlaces() {
    sched_getaffinity(0, sizeof(before_), &before_);
    cpu_set_t all = before_;
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cpus(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cpus.data());
      for (const int cpu : cpus) {
        CPU_SET(cpu, &all);
      }
    }
    sched_setaffinity(0, sizeof(all), &all);
  }
  AllPlaces(const AllPlaces&) = delete;
  AllPlaces& operator=(const AllPlaces&) = delete;
  ~AllPlaces() { sched_setaffinity(0, sizeof(before_), &before_); }

 private:
  cpu_set_t before_{};
};

int reap(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

/// Whether someone is there to answer a question on our terminal. The window starts its children
/// from other threads, and nobody watches its terminal.
bool is_attended() {
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  return terminal >= 0 && tcgetpgrp(FileDescriptor(terminal).get()) == getpgrp() &&
         gettid() == getpid();
}

}  // namespace

Child::Child(Kind kind, std::vector<std::string> command,
             const std::map<std::string, std::string>& environment)
    : kind_(kind) {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  socket_ = FileDescriptor(ends[0]);
  const FileDescriptor theirs(ends[1]);

  SpawnPlan plan;
  sigset_t blocked;
  sigemptyset(&blocked);
  if (kind == Kind::worker) {
    posix_spawn_file_actions_adddup2(&plan.files, theirs.get(), worker_socket);
    posix_spawn_file_actions_addopen(&plan.files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&plan.files, STDERR_FILENO, STDOUT_FILENO);
    sigaddset(&blocked, SIGTTOU);  // It may print although it is not the terminal's foreground job.
  } else {
    errors_ = FileDescriptor(memfd_create("complaints", MFD_CLOEXEC));
    posix_spawn_file_actions_adddup2(&plan.files, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&plan.files, theirs.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&plan.files, errors_.get(), STDERR_FILENO);
  }
  posix_spawnattr_setsigmask(&plan.attributes, &blocked);
  const int apart = kind == Kind::worker ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID;
  const bool shares_terminal = kind == Kind::login && is_attended();
  posix_spawnattr_setflags(&plan.attributes,
                           POSIX_SPAWN_SETSIGMASK | (shares_terminal ? 0 : apart));
  const AllPlaces unpinned;
  std::vector<std::string> variables = environment_with(environment);
  if (const int error =
          posix_spawnp(&id_, command.at(0).c_str(), &plan.files, &plan.attributes,
                       null_terminated(command).data(), null_terminated(variables).data());
      error != 0) {
    throw InputError(fmt::format("cannot start {}: {}", command[0], std::strerror(error)));
  }
  if (kind != Kind::login) {
    start_keeper();
  }
}

/// A shell that waits for the end of a pipe which only we hold, and then kills the child's group.
/// It is outside that group, which may be stopped, and outside ours, which may be killed as one.
void Child::start_keeper() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return;
  }
  const FileDescriptor theirs(ends[0]);
  lifeline_ = FileDescriptor(ends[1]);
  SpawnPlan plan;
  posix_spawn_file_actions_adddup2(&plan.files, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&plan.files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&plan.files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_setflags(&plan.attributes, POSIX_SPAWN_SETSID);
  std::vector<std::string> command{"/bin/sh", "-c", fmt::format("read end; kill -9 -{}", id_)};
  std::array<char*, 1> no_variables{};
  if (posix_spawn(&keeper_, "/bin/sh", &plan.files, &plan.attributes,
                  null_terminated(command).data(), no_variables.data()) != 0) {
    keeper_ = 0;
  }
}

Child::~Child() {
  end();
}

void Child::close_input() {
  shutdown(socket_.get(), SHUT_WR);
}

void Child::send_signal(int number) const {
  if (!status_) {
    kill(kind_ == Kind::login ? id_ : -id_, number);
  }
}

int Child::end(double patience_s) {
  if (status_) {
    return *status_;
  }
  // It is not reaped yet, so that its number still names it and its group.
  const auto has_ended = [&] {
    siginfo_t info{};
    return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  };
  for (const Stopwatch watch; watch.seconds() < patience_s && !has_ended();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  send_signal(SIGKILL);
  if (keeper_ > 0) {
    kill(keeper_, SIGKILL);
    reap(keeper_);
  }
  return status_.emplace(reap(id_));
}

std::string Child::complaints() const {
  std::array<char, 1500> text{};
  const off_t size = lseek(errors_.get(), 0, SEEK_END);
  const ssize_t count =
      pread(errors_.get(), text.data(), text.size(), std::max<off_t>(size - text.size(), 0));
  return join(split({text.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}, '\n'),
              " ");
}

void Child::pass_on_complaints() {
  constexpr off_t kept = 4096;
  std::array<char, 1 << 16> text;
  for (ssize_t count = 0; (count = pread(errors_.get(), text.data(), text.size(), passed_on_)) > 0;
       passed_on_ += count) {
    for (const std::string& line : split({text.data(), static_cast<std::size_t>(count)}, '\n')) {
      std::cerr << printable(line) << '\n';
    }
  }
  if (passed_on_ > kept) {
    fallocate(errors_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, passed_on_ - kept);
  }
}

void Child::skip_complaints() {
  passed_on_ = lseek(errors_.get(), 0, SEEK_END);
}

std::string describe_end(int status) {
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  const int number = WTERMSIG(status);
  if (number == SIGKILL) {
    return "was killed with SIGKILL, by another program or because memory ran out";
  }
  const char* const name = sigabbrev_np(number);
  return fmt::format("crashed with SIG{} ({})", name ? name : "?", strsignal(number));
}

}  // namespace opscope
