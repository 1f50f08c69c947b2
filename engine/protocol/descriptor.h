#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace opscope {

/// Owns a file descriptor.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  /// Throws std::system_error if it is the -1 of a call that failed.
  explicit FileDescriptor(int number) : number_(number) {
    if (number < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot open a file descriptor");
    }
  }
  FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~FileDescriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  int get() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace opscope
