#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/backends/device.h"
#include "engine/catalog/layer.h"

namespace opscope {

inline constexpr std::size_t max_cases = 100'000;

struct PresetChoice {
  std::string name;
  std::vector<std::string> ops;  ///< For this preset alone; empty for the selection's.
};

/// What the user asked for. An empty list leaves the choice to each source.
///
/// A list replaces what a preset sets for all its layers, and what a shape's key says. Where a
/// preset sets the value layer by layer, the list picks among the layers instead.
struct Selection {
  std::vector<PresetChoice> presets;
  std::vector<std::string> shapes;  ///< Keys or benchdnn descriptors.
  Choices choices;
  std::vector<std::int64_t> batches;
  std::string filter;  ///< A regular expression, searched for in names and keys.
};

/// The cases that a selection means on a device, in a stable order. Throws an InputError for
/// anything unknown or impossible, and if there are no cases or more than `max_cases`.
std::vector<Case> select_cases(const Selection& selection, const DeviceInfo& device);

/// Throws an InputError unless the device has this implementation.
const ImplementationInfo& find_implementation(const DeviceInfo& device, std::string_view name);

}  // namespace opscope
