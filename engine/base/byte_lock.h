#pragma once

#include <cstdint>
#include <filesystem>

namespace opscope {

/// Says that something is going on, by a shared lock on one byte of a file or folder. The kernel
/// drops the lock however the process ends, which tells a live run from an interrupted one.
class ByteLock {
 public:
  /// Makes the file if there is none. Throws std::system_error.
  ByteLock(const std::filesystem::path& path, std::int64_t byte);
  ByteLock(const ByteLock&) = delete;
  ByteLock& operator=(const ByteLock&) = delete;
  ~ByteLock();

  /// Whether any other lock, of any process, is on the same byte.
  bool is_shared() const;
  static bool is_held(const std::filesystem::path& path, std::int64_t byte);

 private:
  int file_;
  std::int64_t byte_;
};

}  // namespace opscope
