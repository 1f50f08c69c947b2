#pragma once

#include <functional>

#include "engine/catalog/selection.h"

// Selections that answer a question about a layer.
namespace opscope {

// These sweep axes count through things that have no order.
/// 0 is the library's own first choice.
inline constexpr std::string_view algorithm_axis = "algorithm";
inline constexpr std::string_view configuration_axis = "configuration";
/// 0 is the layer as it is. Its neighbours have its key as their `Origin::layer`.
inline constexpr std::string_view neighbour_axis = "neighbour";

inline bool has_no_order(std::string_view axis) {
  return axis == algorithm_axis || axis == configuration_axis || axis == neighbour_axis;
}

/// Its place on a sweep's axis, if it is on it.
std::optional<std::int64_t> place_on(const Case& one, std::string_view axis);

/// Each case once for each algorithm that its implementation has for it. One that has no choice
/// stays as it is. Throws an InputError for too many cases.
std::vector<Case> each_algorithm(
    const std::function<std::vector<std::string>(const Case&)>& algorithms,
    const std::vector<Case>& cases);

/// From zeros to normal data.
Sweep fill_sweep();

/// Just these cases, with nothing pinned but their implementations. There must be one.
Selection selection_of(std::span<const Case> cases);

}  // namespace opscope
