#pragma once

#include "engine/model/run.h"

namespace opscope {

/// The combinations of a kernel's parameters on one shape.
struct TunedShape {
  struct Entry {
    Trial trial;
    std::size_t position = 0;  ///< Of the case that it was tried in.

    bool has_time() const { return trial.us > 0; }
  };

  std::vector<Entry> entries;  ///< The fastest first, and those without a time last.
  bool is_explored = false;    ///< Each was measured in full, as a case of its own.

  /// Null if none has a time.
  const Entry* best() const { return entries.front().has_time() ? entries.data() : nullptr; }
  /// How much longer it takes than the best, as a share of that.
  double loss_of(const Entry& entry) const { return entry.trial.us / entries.front().trial.us - 1; }
};

/// One combination for all shapes.
struct SingleChoice {
  std::string combination;
  double mean_loss = 0;  ///< The geomean of its times over the best ones, less 1.
  double worst_loss = 0;
  std::size_t worst_shape = 0;
};

/// One kernel on one op in one dtype.
struct TunedKernel {
  std::vector<TunedShape> shapes;
  std::optional<SingleChoice> single;  ///< Empty if none has a time on every shape that has any.
};

std::vector<TunedKernel> find_tunings(const Run& run);

/// Whether it is pinned to a combination of a user's kernel.
bool is_a_combination(const Run& run, const Case& one);

}  // namespace opscope
