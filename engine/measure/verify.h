#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/backends/device.h"
#include "engine/import/golden.h"
#include "engine/model/result.h"
#include "engine/model/set_up/settings.h"

namespace opscope {

/// Runs a golden case through each implementation that takes it (those of `impls`, if any are
/// named), in every layout. Each gets its worst verdict. If none takes it, one row says so.
std::vector<Verification> verify(Device& device, const GoldenCase& golden,
                                 std::span<const std::string> impls);

/// Is told "matmul in f32" before that is tried.
using TellStep = std::function<void(const std::string& step)>;

/// Runs a plug-in on those of the golden cases that it takes, and on odd and aligned shapes from
/// the settings' seed. Unless dtypes are `asked` for, they are those that it lists, or else its
/// op's usual one. After a stop, it returns the rows that were finished.
std::vector<Verification> verify_plug_in(Device& device, const ImplementationInfo& impl,
                                         std::span<const GoldenCase> golden,
                                         const std::vector<Dtype>& asked,
                                         const RunSettings& settings, const std::stop_token& stop,
                                         const TellStep& tell);

}  // namespace opscope
