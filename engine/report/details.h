#pragma once

#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

struct Detail {
  std::string label;
  std::string text;
};

/// All that is known of the case at `position`, in words.
std::vector<Detail> case_details(const Run& run, std::size_t position);

/// The run's settings and machine, in words.
std::vector<Detail> run_details(const Run& run);

/// The shell command that measures the case at `position` again, with the same settings.
std::string repeat_command(const Run& run, std::size_t position);

}  // namespace opscope
