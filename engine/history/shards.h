#pragma once

#include <string_view>

#include "engine/model/run.h"

namespace opscope {

inline constexpr int max_shards = 10'000;

struct ShardChoice {
  int number = 1;  ///< From 1.
  int count = 1;
};

/// Reads "2/8". Throws an InputError.
ShardChoice parse_shard(std::string_view text);

/// Leaves a run that is about to start with one shard's cases. The split is the same on every
/// machine, balances the work, and keeps together the cases of one shape. Throws an InputError if
/// there are fewer shapes than shards.
void keep_shard(Run& run, const ShardChoice& choice);

/// Takes into `run` those shards of `other` that it lacks, or has less of. Both must be of one
/// selection. Returns whether that changed anything.
bool merge_shards(Run& run, const Run& other);

}  // namespace opscope
