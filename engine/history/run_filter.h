#pragma once

#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

/// An empty part lets every run through.
struct RunFilter {
  std::string words;  ///< Each must be in the id, label, notes, presets, device, host or state.
  std::string preset;
  std::string device;  ///< Its id, or a part of its name.
  std::string since;   ///< "2026-01-31", in the local zone. Both ends count.
  std::string until;
};

/// In any letter case. Throws an InputError for a date that is not one.
std::vector<RunInfo> filter_runs(std::vector<RunInfo> runs, const RunFilter& filter);

}  // namespace opscope
