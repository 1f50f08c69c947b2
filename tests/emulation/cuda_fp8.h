#pragma once

#include "kernels/dtype.h"

using __nv_fp8_e4m3 = opscope::Float8;  // NOLINT(bugprone-reserved-identifier)
