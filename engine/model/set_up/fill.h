#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/model/problem.h"
#include "engine/model/set_up/settings.h"
#include "kernels/distribution.h"

namespace opscope {

/// A named way to make a problem's inputs.
struct Fill {
  std::string_view name;
  Distribution activations;
  Distribution parameters;  ///< Filters and biases.
  /// Whether a faulty kernel would give itself away on this data. If not, the check uses the
  /// default fill, and only the timing uses this one.
  bool exposes_faults = true;
};

/// The default comes first.
std::span<const Fill> all_fills();
const Fill& default_fill();
/// Throws an InputError that lists the known names.
const Fill& find_fill(std::string_view name);

/// The case's own fill, else the run's, else the preset's, else the default.
std::string fill_name(const Case& measured, const RunSettings& settings);

}  // namespace opscope
