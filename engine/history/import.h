#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "engine/history/history.h"

namespace opscope {

/// Copies the runs of the history `source` into `target`, oldest first, and leaves `source` as it
/// is. Each run arrives whole or not at all, so after a stop or a failure it can be done again.
ImportSummary import_history(const std::filesystem::path& source,
                             const std::filesystem::path& target, const std::stop_token& stop = {});

/// "2 runs added, 1 known already".
std::string describe_import(const ImportSummary& runs);

}  // namespace opscope
