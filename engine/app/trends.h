#pragma once

#include "engine/analysis/network.h"
#include "engine/history/history.h"

namespace opscope {

// Times over the runs of a history, oldest first, with the steps on each model of device marked.

std::vector<TrendPoint> trend_of_case(History& history, const std::string& key);

/// The totals of the same network, dtype and stack as `like`. One that cannot be compared with it
/// has no time.
std::vector<TrendPoint> trend_of_total(History& history, const StackSum& like);

/// The newest total of a network, for `trend_of_total`. An empty `dtype` means its first, and an
/// empty `stack` its headline. Throws an InputError.
StackSum newest_total(History& history, const std::string& network, const std::string& dtype,
                      const std::string& stack);

}  // namespace opscope
