#pragma once

#include <string>

namespace opscope {

/// "Compression" for "compression_ratio", and "31.2×" for its value, as its operator has them.
std::string metric_title(const std::string& name);
std::string format_metric(const std::string& name, double value);

}  // namespace opscope
