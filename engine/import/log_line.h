#pragma once

#include <optional>

#include "engine/import/layer.h"

// The kinds of line in a log. Each function throws an InputError that names the field at fault.
namespace opscope {

/// What one line stands for.
struct LoggedCall {
  std::vector<Layer> layers;  ///< Each with its `op`.
  std::string left_out;       ///< What of it will not be timed, if anything.
};

/// The part of an ONEDNN_VERBOSE line (2.x or 3.x) that says what was executed, without its time.
/// Empty for any other line.
std::optional<std::string_view> find_onednn_call(std::string_view line);
LoggedCall parse_onednn_call(std::string_view call);

/// What follows "MIOpenDriver".
std::optional<std::string_view> find_miopen_call(std::string_view line);
LoggedCall parse_miopen_call(std::string_view call);

}  // namespace opscope
