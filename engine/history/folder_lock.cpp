#include "engine/history/folder_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <optional>
#include <random>

#include "engine/base/names.h"
#include "engine/base/sleep.h"
#include "engine/base/stopwatch.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

constexpr double sign_of_life_interval_s = 10;
constexpr std::int64_t longest_silence_s = 60;
constexpr double lock_patience_s = 90;

/// The same for processes that know each other's numbers.
std::string this_machine() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code unread;
  return fmt::format("{:016x}",
                     stable_hash(boot + fs::read_symlink("/proc/self/ns/pid", unread).string()));
}

/// As the file server has it. Empty if there is no such file. Opening a file makes NFS ask the
/// server, and the flag does that for FUSE.
std::optional<std::int64_t> changed_at(const fs::path& file) {
  if (struct statx status{};
      statx(AT_FDCWD, file.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) == 0) {
    return status.stx_mtime.tv_sec;
  }
  const int opened = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0 && (errno == ENOENT || errno == ESTALE)) {
    return std::nullopt;
  }
  struct stat status{};
  const bool is_known = fstat(opened, &status) == 0;
  close(opened);
  return is_known ? status.st_mtime : std::time(nullptr);
}

/// When a process of this machine began, which tells it from a later one with its number. "0" for
/// one that has ended, and empty for one that is hidden from us.
std::string birth_of(int process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  const std::vector<std::string> fields = split(line.substr(line.rfind(')') + 1), ' ');
  constexpr std::size_t start_time = 19;
  if (fields.size() <= start_time) {
    return kill(process, 0) != 0 && errno == ESRCH ? "0" : "";
  }
  return fields[0] == "Z" ? "0" : fields[start_time];
}

void touch(const fs::path& file) {
  utimensat(AT_FDCWD, file.c_str(), nullptr, 0);
}

/// `now` is by the file server's clock.
bool has_ended(const fs::path& owner, std::int64_t now) {
  const std::vector<std::string> parts = split(owner.filename().string(), '-');
  if (parts.size() == 4 && parts[0] == this_machine()) {
    if (const std::string birth = birth_of(std::atoi(parts[1].c_str())); !birth.empty()) {
      return birth != parts[2];
    }
  }
  return now - changed_at(owner).value_or(now) > longest_silence_s;
}

std::vector<fs::path> owners_of(const fs::path& place) {
  changed_at(place);
  std::vector<fs::path> owners;
  std::error_code absent;
  for (fs::directory_iterator at(place, absent); at != fs::directory_iterator();
       at.increment(absent)) {
    owners.push_back(at->path());
  }
  return owners;
}

std::int64_t servers_time(const fs::path& folder) {
  const bool is_touched = utimensat(AT_FDCWD, folder.c_str(), nullptr, 0) == 0;
  return is_touched ? changed_at(folder).value_or(0) : std::time(nullptr);
}

}  // namespace

bool is_on_local_disk(const fs::path& folder) {
  constexpr long zfs = 0x2FC12FC1;
  constexpr long bcachefs = 0xCA451A4E;
  constexpr std::array<long, 11> local{EXT4_SUPER_MAGIC,
                                       XFS_SUPER_MAGIC,
                                       BTRFS_SUPER_MAGIC,
                                       F2FS_SUPER_MAGIC,
                                       OVERLAYFS_SUPER_MAGIC,
                                       TMPFS_MAGIC,
                                       RAMFS_MAGIC,
                                       MSDOS_SUPER_MAGIC,
                                       EXFAT_SUPER_MAGIC,
                                       zfs,
                                       bcachefs};
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && contains(local, system.f_type);
}

void forget_cached(const fs::path& file) {
  changed_at(file);
  if (const int opened = open(file.c_str(), O_RDONLY | O_CLOEXEC); opened >= 0) {
    posix_fadvise(opened, 0, 0, POSIX_FADV_DONTNEED);
    close(opened);
  }
}

FolderLock::FolderLock(fs::path place)
    : place_(std::move(place)),
      owner_(fmt::format("{}-{}-{}-{:08x}", this_machine(), getpid(), birth_of(getpid()),
                         std::random_device()())) {
  const fs::path claim = place_.parent_path() / ("claim-" + owner_);
  fs::create_directory(claim, place_.parent_path());  // With its rights, for a group's history.
  std::error_code refused;
  if (!std::ofstream(claim / owner_)) {
    refused = {errno, std::generic_category()};
    rmdir(claim.c_str());
    throw std::system_error(refused, claim.string());
  }
  for (const Stopwatch waiting;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    touch(claim / owner_);
    rmdir(place_.c_str());  // Not every file system replaces an empty folder.
    if (fs::rename(claim, place_, refused); !refused) {
      break;
    }
    if (waiting.seconds() > lock_patience_s) {
      fs::remove_all(claim);
      throw std::runtime_error("another opscope keeps it locked, by " + place_.string());
    }
    // No other owner ever has the same name, so this cannot hit a later one.
    for (const fs::path& owner : owners_of(place_)) {
      if (has_ended(owner, changed_at(claim / owner_).value_or(0))) {
        unlink(owner.c_str());
      }
    }
  }
  signs_of_life_ = std::jthread([file = place_ / owner_](const std::stop_token& stop) {
    while (sleep_unless_stopped(sign_of_life_interval_s, stop)) {
      touch(file);
    }
  });
}

FolderLock::~FolderLock() {
  unlink((place_ / owner_).c_str());
  rmdir(place_.c_str());
}

bool FolderLock::is_still_ours() const {
  touch(place_ / owner_);
  return changed_at(place_ / owner_).has_value();
}

bool FolderLock::is_held(const fs::path& place) {
  return std::ranges::any_of(owners_of(place), [&](const fs::path& owner) {
    return !has_ended(owner, servers_time(place));
  });
}

}  // namespace opscope
