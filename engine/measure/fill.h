#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "engine/measure/settings.h"
#include "engine/problem/operator.h"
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

/// The fill, halved as often as it takes for the problem's sums to stay within its output's range.
Fill fitted_to(const Problem& problem, Fill fill);

/// Without a device, the CPU draws the values. Scalars always come to the host.
DataSource data_source(const Fill& fill, std::uint64_t seed, Device* device = nullptr,
                       Residence residence = Residence::host);
/// On the host, with the fill fitted to the problem.
Tensors make_inputs(const Problem& problem, const Fill& fill, std::uint64_t seed);

}  // namespace opscope
