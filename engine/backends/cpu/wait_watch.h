#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

namespace opscope {

/// Watches how the system's scheduler treats some threads.
class WaitWatch {
 public:
  /// `task` is the thread's folder under /proc.
  void add(const std::filesystem::path& task);
  /// The longest that one thread was ready to run and had no CPU, since the last call.
  double take_wait_us();

 private:
  struct Member {
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> statistics;
    double waited_ns = 0;
  };

  std::vector<Member> members_;
};

}  // namespace opscope
