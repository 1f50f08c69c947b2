#pragma once

#include <array>
#include <limits>
#include <random>

#include "engine/backends/kernel.h"
#include "engine/backends/plugins/arena.h"

namespace opscope {

/// Looks at the output of each timed launch at the moment of its return, and keeps those that are
/// to be checked. A kernel cannot tell which these will be.
///
/// A few bytes of the output are spoiled before each launch. A launch is kept if one of them is
/// still there, if it is much faster than any that was kept before, or by chance.
class LaunchWatch {
 public:
  struct Kept {
    Witness::Kind kind;
    std::int64_t number;
    Tensor output;  ///< In the kernel's own order.
  };

  LaunchWatch(Arena& arena, TensorSpec output, std::uint64_t seed);

  /// `output` is where the last launch left it, or null if that must not be written.
  void choose_marks(std::byte* output);
  /// In the launch's prelude.
  void place_marks() const;
  void after_launch(std::int64_t number, const std::byte* output, double us);

  /// Those kept since the last call, oldest first.
  std::vector<Kept> take_kept();

 private:
  struct Mark {
    std::int64_t offset = 0;
    std::uint8_t placed = 0;
    std::uint8_t found = 0;
  };

  void keep(Witness::Kind kind, std::int64_t number, const std::byte* output);

  Arena& arena_;
  TensorSpec spec_;
  std::int64_t size_ = spec_.size();
  std::mt19937_64 random_;
  std::byte* marked_ = nullptr;
  std::array<Mark, 4> marks_;
  double fastest_kept_us_ = std::numeric_limits<double>::infinity();
  std::uint64_t launches_ = 0;  ///< Since the kept ones were last taken.
  std::vector<Kept> kept_;      ///< At most one of each kind.
};

}  // namespace opscope
