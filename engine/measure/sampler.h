#pragma once

#include <functional>
#include <limits>
#include <stop_token>

#include "engine/backends/device.h"
#include "engine/model/result.h"

namespace opscope {

/// Warms the kernel up, then samples it until the median is precise or the budget is spent. Samples
/// that are not calm are returned too. They do not count, and may take as long again.
///
/// The clock is the time that the kernel and the device report. The round has at least one sample,
/// unless `stop` came first.
Round sample_round(
    Device& device, Kernel& kernel, const RoundPlan& plan, const std::stop_token& stop,
    const std::function<void()>& between_samples = [] {});

/// A rough time of one launch, good enough to rank algorithms. Takes about 10 ms or four launches,
/// but only two launches if it is far behind `best_us`.
double quick_time_us(Kernel& kernel, const std::stop_token& stop,
                     double best_us = std::numeric_limits<double>::infinity());

}  // namespace opscope
