#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/model/result.h"

namespace opscope {

/// The times that cases had in runs of one set-up, oldest first. By each case's key and then the
/// fill that it was measured with.
using Precedents = std::map<std::pair<std::string, std::string>, std::vector<Timing>>;

}  // namespace opscope
