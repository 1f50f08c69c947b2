#pragma once

#include "engine/import/trace/events.h"

namespace opscope::trace_import {

/// How often a call was made, outside any other that counts.
struct CallCount {
  std::uint32_t call = 0;
  Context context;
  std::int64_t count = 0;
};

/// In the order in which they first come. An optimizer's step counts as one call, and what is
/// called while torch.compile compiles does not count. It sorts the trace's events.
std::vector<CallCount> count_calls(Trace& trace);

}  // namespace opscope::trace_import
