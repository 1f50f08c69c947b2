#pragma once

#include <limits>
#include <random>

#include "engine/backends/kernel.h"
#include "engine/backends/plugins/arena.h"
#include "engine/backends/plugins/plug_in_outputs.h"

namespace opscope {

/// Looks at the output of each timed launch at the moment of its return, and keeps those that are
/// to be checked. A kernel cannot tell which these will be.
///
/// A few bytes of each output are spoiled before each launch. A launch is kept if one of them is
/// still there, if it is much faster than any that was kept before, or by chance.
class LaunchWatch {
 public:
  struct Kept {
    Witness::Kind kind;
    std::int64_t number;
    Tensors outputs;  ///< In the kernel's own order.
  };

  LaunchWatch(Arena& arena, const PlugInOutputs& outputs, std::uint64_t seed);

  void choose_marks();
  /// In the launch's prelude.
  void place_marks() const;
  void after_launch(std::int64_t number, double us);

  /// Those kept since the last call, oldest first.
  std::vector<Kept> take_kept();

 private:
  struct Mark {
    std::size_t output = 0;
    std::byte* marked = nullptr;  ///< Null if that must not be written.
    std::int64_t offset = 0;
    std::uint8_t placed = 0;
    std::uint8_t found = 0;
  };

  void keep(Witness::Kind kind, std::int64_t number);

  Arena& arena_;
  const PlugInOutputs& outputs_;
  std::mt19937_64 random_;
  std::vector<Mark> marks_;
  double fastest_kept_us_ = std::numeric_limits<double>::infinity();
  std::uint64_t launches_ = 0;  ///< Since the kept ones were last taken.
  std::vector<Kept> kept_;      ///< At most one of each kind.
};

}  // namespace opscope
