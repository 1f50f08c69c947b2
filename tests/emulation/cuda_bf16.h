#pragma once

#include "kernels/dtype.h"

using __nv_bfloat16 = opscope::BFloat16;  // NOLINT(bugprone-reserved-identifier)
