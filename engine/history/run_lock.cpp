#include "engine/history/run_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace opscope {
namespace {

std::string lock_path(const std::filesystem::path& history) {
  return std::filesystem::weakly_canonical(history).string() + "-lock";
}

/// The writer shares the byte, so that it needs no write access to a file that another user made.
struct flock byte_of(std::int64_t run, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = run, .l_len = 1};
}

}  // namespace

RunLock::RunLock(const std::filesystem::path& history, std::int64_t run)
    : file_(open(lock_path(history).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666)) {
  struct flock lock = byte_of(run, F_RDLCK);
  if (file_ < 0 || fcntl(file_, F_OFD_SETLK, &lock) != 0) {
    const int cause = errno;
    close(file_);
    throw std::system_error(cause, std::generic_category(), lock_path(history));
  }
}

RunLock::~RunLock() {
  close(file_);
}

bool RunLock::is_held(const std::filesystem::path& history, std::int64_t run) {
  const int file = open(lock_path(history).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  struct flock lock = byte_of(run, F_WRLCK);
  const bool held = fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  close(file);
  return held;
}

}  // namespace opscope
