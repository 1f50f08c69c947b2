#pragma once

#include <cstdint>

#include "engine/backends/device.h"
#include "engine/model/operator.h"
#include "engine/model/set_up/fill.h"
#include "kernels/distribution.h"

namespace opscope {

/// The fill, halved as often as it takes for the problem's sums to stay within its output's range.
Fill fitted_to(const Problem& problem, Fill fill);

/// Without a device, the CPU draws the values. Scalars always come to the host.
DataSource data_source(const Fill& fill, std::uint64_t seed, Device* device = nullptr,
                       Residence residence = Residence::host);
/// On the host, with the fill fitted to the problem.
Tensors make_inputs(const Problem& problem, const Fill& fill, std::uint64_t seed);

}  // namespace opscope
