#include "engine/base/byte_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

namespace opscope {
namespace {

struct flock one_byte(std::int64_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

bool others_hold(int file, std::int64_t byte) {
  struct flock lock = one_byte(byte, F_WRLCK);
  return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

// A shared lock needs no write access, so the file may be another user's.
ByteLock::ByteLock(const std::filesystem::path& path, std::int64_t byte)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | (exists(path) ? 0 : O_CREAT), 0666)),
      byte_(byte) {
  struct flock lock = one_byte(byte, F_RDLCK);
  if (file_ < 0 || fcntl(file_, F_OFD_SETLK, &lock) != 0) {
    const int cause = errno;
    close(file_);
    throw std::system_error(cause, std::generic_category(), path.string());
  }
}

ByteLock::~ByteLock() {
  close(file_);
}

bool ByteLock::is_shared() const {
  return others_hold(file_, byte_);
}

bool ByteLock::is_held(const std::filesystem::path& path, std::int64_t byte) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  const bool held = others_hold(file, byte);
  close(file);
  return held;
}

}  // namespace opscope
