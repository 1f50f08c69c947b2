#pragma once

#include <string>
#include <vector>

#include "engine/document/prose.h"
#include "engine/model/run.h"

namespace opscope {

/// All that is known of the case at `position`, in words.
std::vector<Detail> case_details(const Run& run, std::size_t position);

/// The few short lines that its figures do not give: what went wrong, and how it was checked and
/// timed.
std::vector<Detail> case_outline(const Run& run, std::size_t position);

/// Its time, its rate and its share of the limit, or else its status.
std::vector<KeyFigure> case_figures(const Run& run, std::size_t position);

/// The run's state and settings, in words.
std::vector<Detail> set_up_details(const Run& run);
/// Its ceilings, and all that it has recorded of its machine.
std::vector<Detail> machine_details(const RunInfo& info);

/// The shell command that measures the cases at `positions` again, with the same settings.
std::string repeat_command(const Run& run, std::span<const std::size_t> positions);

}  // namespace opscope
