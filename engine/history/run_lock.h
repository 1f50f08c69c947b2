#pragma once

#include <cstdint>
#include <filesystem>

namespace opscope {

/// Marks a run as being written, by locking one byte of a file beside the history. The kernel
/// drops the lock however the process ends, which tells a live run from an interrupted one.
class RunLock {
 public:
  /// Throws std::system_error.
  RunLock(const std::filesystem::path& history, std::int64_t run);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

  static bool is_held(const std::filesystem::path& history, std::int64_t run);

 private:
  int file_;
};

}  // namespace opscope
