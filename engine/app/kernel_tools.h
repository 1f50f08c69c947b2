#pragma once

// What both programs do for a user's kernel besides measuring it.

#include <filesystem>
#include <stop_token>

#include "engine/catalog/selection.h"
#include "engine/measure/verify.h"

namespace opscope {

std::vector<GoldenCase> shipped_golden_cases();

// These two throw an InputError, also if there is such a file already.
/// `op` is a name, or the file of a definition.
void write_example_kernel(const std::string& op, const std::filesystem::path& file);
void write_example_definition(const std::filesystem::path& file);

/// Each plug-in of a device of this machine, on the golden cases that ship with opscope, on odd and
/// aligned shapes, and on the shapes that are `wanted`, in its dtypes if it has any. After a stop,
/// it returns the rows that were finished. Throws an InputError.
std::vector<Verification> verify_plug_ins(const DeviceInfo& info, const RunSettings& settings,
                                          const Selection& wanted, const std::stop_token& stop,
                                          const TellStep& tell);

}  // namespace opscope
