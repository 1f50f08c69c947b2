#pragma once

#include "engine/analysis/comparison.h"
#include "engine/document/prose.h"

namespace opscope {

Answer answer_for(const RunComparisons& compared);

}  // namespace opscope
