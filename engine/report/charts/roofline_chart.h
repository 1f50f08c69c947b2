#pragma once

#include "engine/report/chart.h"

namespace opscope {

/// Rate against intensity, around the run's points and under the ceilings that reach there. The
/// costliest layers are named.
Chart roofline_chart(const Run& run);

}  // namespace opscope
