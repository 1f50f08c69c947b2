#pragma once

#include "engine/analysis/roofline.h"

namespace opscope {

/// "f32 196 GFLOP/s, L1 410 GB/s, ...". Empty if there are none.
std::string describe_ceilings(const Ceilings& ceilings, std::string_view separator = ", ");

/// "82%", or "131% effective".
std::string format_share(const RoofPosition& position);

/// A result's warnings, with the one for a time that its ceilings do not allow.
std::vector<Warning> warnings_of(const Run& run, std::size_t position);

}  // namespace opscope
