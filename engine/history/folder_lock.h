#pragma once

#include <filesystem>
#include <string>
#include <thread>

namespace opscope {

/// Whether the folder is on a kind of file system whose locks and caches all of its users share.
bool is_on_local_disk(const std::filesystem::path& folder);

/// Has the system drop what it remembers of a file, which another machine may have changed.
void forget_cached(const std::filesystem::path& file);

/// A lock that also holds between machines that share files and no locks. It is a folder with one
/// file in it, which names the owner. Moving a folder into its place succeeds only while it is
/// empty or absent, and the file server decides that.
///
/// A lock is taken from an owner that has ended. On another machine, that is one that has given no
/// sign of life for a minute.
class FolderLock {
 public:
  /// Waits for it. Throws std::system_error if it cannot be made, and std::runtime_error if it
  /// stays taken.
  explicit FolderLock(std::filesystem::path place);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  /// False if it was taken while this process was suspended.
  bool is_still_ours() const;

  static bool is_held(const std::filesystem::path& place);

 private:
  std::filesystem::path place_;
  std::string owner_;
  std::jthread signs_of_life_;
};

}  // namespace opscope
