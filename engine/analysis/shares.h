#pragma once

#include "engine/analysis/network.h"

namespace opscope {

/// Each case's part of the time of its network, with its count. Without a network, the whole is all
/// cases of its preset that run in the same way. Empty for a case that is in no such whole, like a
/// point of a sweep.
std::vector<std::optional<double>> time_shares(const Run& run, std::span<const StackSum> sums);

/// A key that the cases of one such whole have in common. Empty for a network's and a sweep's.
std::string whole_of(const Case& one);

/// The timed case that takes the most time, with its count.
std::optional<std::size_t> costliest_case(const Run& run, std::span<const StackSum> sums);

/// Its median time, times how often its layer occurs. 0 if it has no time.
double counted_time_us(const Run& run, std::size_t position);

}  // namespace opscope
