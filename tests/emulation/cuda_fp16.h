#pragma once

#include "kernels/dtype.h"

using __half = opscope::Half;  // NOLINT(bugprone-reserved-identifier)
