#pragma once

#include "engine/model/run.h"
#include "engine/render/json.h"

namespace opscope {

// What programs read. Names here are released: add to them, never change them.

records::Json case_record(const Case& one);
records::Json result_record(const Run& run, std::size_t position);
records::Json run_record(const RunInfo& info);

/// The date, host, instruction set and library version, with `suffix` after each name. All but the
/// date are empty without a case.
records::Json set_up_record(const Run& run, std::optional<std::size_t> position,
                            const std::string& suffix);

}  // namespace opscope
