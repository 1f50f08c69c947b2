#pragma once

#include <optional>

#include "engine/import/logged_call.h"

// The kinds of line in a log. Each parser throws Unsupported for a call that none of our ops can
// stand for, or an InputError that names the field at fault.
namespace opscope {

/// The part of a oneDNN, DNNL or MKL-DNN verbose line that says what was executed, without its
/// time. Empty for any other line.
std::optional<std::string_view> find_onednn_call(std::string_view line);
LoggedCall parse_onednn_call(std::string_view text);
/// Whether we have ops for its kind, as for convolutions and not for reorders.
bool is_onednn_layer(std::string_view call);

/// Takes the next MIOpenDriver command off `line`, and returns its arguments.
std::optional<std::string_view> take_miopen_call(std::string_view& line);
LoggedCall parse_miopen_call(std::string_view call);

/// PyTorch's dump of a convolution that cuDNN refused begins with this word.
inline constexpr std::string_view cudnn_dump_title = "ConvolutionParams";
/// Whether the lines so far reach the weights' sizes, which come last.
bool is_whole_cudnn_dump(std::string_view lines);
LoggedCall parse_cudnn_dump(std::string_view lines);
/// From the values that a dump would have, by its names: "groups", "input: dimA".
LoggedCall cudnn_convolution(const std::string& op, Fields values);

}  // namespace opscope
