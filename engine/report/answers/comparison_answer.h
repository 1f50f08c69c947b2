#pragma once

#include "engine/analysis/comparison.h"
#include "engine/report/answers/answer.h"

namespace opscope {

Answer answer_for(const RunComparisons& compared);

}  // namespace opscope
